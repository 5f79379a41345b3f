// An adapter's transport, optional features and quirks, none of which standard ND reports.
#pragma once

#include "core/device/adapter_addresses.hpp"
#include "os/futex.hpp"
#include "spi/extensions.hpp"

namespace ndverbs::core {

struct Traits {
  spi::Transport transport = spi::Transport::kUnknown;
  // On iWARP the accepting side must not send before the peer's first message. This is set if the
  // adapter may be iWARP and does not enforce that rule itself.
  bool defers_first_send = true;
  // The driver's remote tokens are in network byte order, as ND's documentation specifies.
  bool swaps_tokens = true;
  // The adapter's queues support immediate data, through the interfaces of spi/mana.hpp.
  bool has_immediates = false;
  // The adapter accepts the spi::kOpMore flag.
  bool batches_sends = false;
  bool is_software = false;
  // The adapter has the interfaces of spi/verbs_queue_pair.hpp: queue pairs connected by hand, UC,
  // UD and atomics.
  bool has_verbs_queue_pairs = false;
  // An unexpected message waits for a receive to be posted. A card may end the connection instead.
  bool allows_late_receives = false;
  // The adapter implements spi::IProtectionDomains.
  bool has_protection_domains = false;
  // A remote access error completes with spi::kRemoteError, so spi::kAccessViolation always means a
  // bad local buffer.
  bool reports_remote_errors = false;

  // Whether the peer can send immediate data that ND cannot report. mlx4 then drops a Send's
  // immediate data, and reports a Write with immediate data as a receive of the Write's length.
  bool drops_immediates() const noexcept { return !has_immediates && !may_be_iwarp(); }

  bool may_be_iwarp() const noexcept {
    return transport == spi::Transport::kIwarp || transport == spi::Transport::kUnknown;
  }
};

// Determines the traits. As a side effect, enables spi::kRemoteError if the adapter supports it.
Traits traits_of(spi::IND2Adapter& adapter, const spi::AdapterInfo& info, os::LinkKind link);

// Guesses from the vendor, link type and private data limit. Returns kUnknown if they do not tell.
spi::Transport guess_transport(const spi::AdapterInfo& info, os::LinkKind link) noexcept;

const char* transport_name(spi::Transport transport) noexcept;

}  // namespace ndverbs::core
