// How each imitated adapter differs from softnd.
#pragma once

#include <chrono>
#include <string_view>

#include "spi/types.hpp"

namespace ndverbs::profiles {

// The exit status of a process that misused a strict adapter.
inline constexpr int kMisuseStatus = 70;

struct Profile {
  std::string_view name;
  // Changes what softnd reports. Whatever it reports is then enforced.
  void (*describe)(spi::AdapterInfo& info);
  // Bytes that a work queue may take: its depth times (16 for each entry, plus the inline size).
  // Null for no limit.
  UINT64 (*queue_bytes)(const spi::AdapterInfo& info) = nullptr;
  // Private data arrives padded with zeros, and can be read only until Accept or CompleteConnect.
  // After a reject that had none, reading it fails but still reports a length.
  bool mellanox_handshake = false;
  // No shared receive queue, Accept fails if it asks for reads that the peer does not offer, and a
  // short buffer for private data is not told the full size.
  bool mlx4_faults = false;
  // If not 0, each message is reported as mlx4 reports a Write with immediate data of this length.
  ULONG written_with_immediate = 0;
  // The accepting side must not send first, and a read's buffer must be registered as a read sink.
  bool iwarp_rules = false;
  // A buffer of length 0 is taken for a huge one, which fails its request and the connection.
  bool misreads_empty_buffers = false;
  // If not 0, Disconnect stays pending for this long, as TCP's close does on an iWARP card, and the
  // queue pair is flushed only then. Such a card resets a connection that is flushed meanwhile,
  // which here ends the process. Cancelling the Disconnect resets it too, with a warning.
  std::chrono::milliseconds disconnect_time{0};
  // Accept does its work before it returns, and here that lasts until the connection is made.
  bool blocks_in_accept = false;
  // All memory is taken for that of Address Windowing Extensions, which cannot be secured.
  bool cannot_secure_memory = false;
  // Faults that no known card has, for `ndverbs selftest` to find: inline Sends lose their last
  // byte, and flushed requests are reported with no context.
  bool breaks_promises = false;
  // Takes the freedoms that Microsoft's documents allow, such as reporting flushed requests late,
  // and ends the process on any misuse.
  bool strict = false;
  // The features that softnd must turn off, as spi::kDisable... flags.
  ULONG disabled_features = 0;
};

// The profile named in NDVERBS_TEST_PROFILE now. Null, with a warning, if there is no such profile.
const Profile* chosen_profile();

}  // namespace ndverbs::profiles
