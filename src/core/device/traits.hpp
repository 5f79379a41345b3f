// What an adapter is, and how it must be treated. ND itself does not say.
#pragma once

#include "core/device/adapter_addresses.hpp"
#include "os/futex.hpp"
#include "spi/extensions.hpp"

namespace ndverbs::core {

struct Traits {
  spi::Transport transport = spi::Transport::kUnknown;
  // The accepting side must wait for the peer's first message, and the adapter leaves that to us.
  bool defers_first_send = true;
  // The driver gives and takes remote tokens in network order, as ND's documents say.
  bool swaps_tokens = true;
  // Its queues have the interfaces of spi/mana.hpp.
  bool has_immediates = false;
  // It takes spi::kOpMore.
  bool batches_sends = false;
  bool is_software = false;
  // A message that finds no receive waits for one, where a card may end the connection.
  bool allows_late_receives = false;
  // It has spi::IProtectionDomains.
  bool has_protection_domains = false;
  // A peer's refusal is spi::kRemoteError, so spi::kAccessViolation means a bad local buffer.
  bool reports_remote_errors = false;

  // The peer can send immediate data, which ND cannot show. mlx4 then drops the data of a Send, and
  // reports a Write as a message of the Write's length.
  bool drops_immediates() const noexcept { return !has_immediates && !may_be_iwarp(); }

  bool may_be_iwarp() const noexcept {
    return transport == spi::Transport::kIwarp || transport == spi::Transport::kUnknown;
  }
};

// Also asks the adapter for spi::kRemoteError, if it can give that.
Traits traits_of(spi::IND2Adapter& adapter, const spi::AdapterInfo& info, os::LinkKind link);

// From what ND does say. kUnknown when that is not enough.
spi::Transport guess_transport(const spi::AdapterInfo& info, os::LinkKind link) noexcept;

const char* transport_name(spi::Transport transport) noexcept;

}  // namespace ndverbs::core
