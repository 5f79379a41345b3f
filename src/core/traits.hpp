// What an adapter is, and how it must be treated. ND itself does not say.
#pragma once

#include "core/devices.hpp"
#include "os/futex.hpp"
#include "spi/extensions.hpp"

namespace ndverbs::core {

struct Traits {
  spi::Transport transport = spi::Transport::kUnknown;
  // The accepting side must wait for the peer's first message, and the adapter leaves that to us.
  bool needs_hold = true;
  // The driver gives and takes remote tokens in network order, as ND's documents say.
  bool swaps_tokens = true;
  // Its queues have the interfaces of spi/mana.hpp.
  bool has_immediates = false;
  // It takes spi::kOpMore.
  bool joins_sends = false;

  bool may_be_iwarp() const noexcept {
    return transport == spi::Transport::kIwarp || transport == spi::Transport::kUnknown;
  }
};

Traits traits_of(spi::IND2Adapter& adapter, const spi::AdapterInfo& info, os::LinkKind link);

// From what ND does say. kUnknown when that is not enough.
spi::Transport guess_transport(const spi::AdapterInfo& info, os::LinkKind link) noexcept;

const char* transport_name(spi::Transport transport) noexcept;

}  // namespace ndverbs::core
