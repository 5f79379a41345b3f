#pragma once

#include <array>
#include <cstdint>

#include "soft/queues/key_table.hpp"
#include "soft/queues/unexpected_queue.hpp"

namespace ndverbs::soft {

// What the queue pairs of one adapter instance share.
struct AdapterState {
  struct Tally {
    std::uint64_t requests = 0;
    std::uint64_t bytes = 0;
  };

  // Only requests that have succeeded are counted.
  Tally& tally(spi::RequestType type) { return tallies[static_cast<std::size_t>(type)]; }
  void count(spi::RequestType type, std::uint32_t bytes) {
    ++tally(type).requests;
    tally(type).bytes += bytes;
  }

  KeyTable keys;
  std::array<Tally, static_cast<std::size_t>(spi::RequestType::kWrite) + 1> tallies{};
  std::uint64_t late_messages = 0;
  std::size_t unexpected_limit = UnexpectedQueue::kDefaultLimit;  // For each connection.
  bool keeps_first_send_rule = true;
  bool allows_late_receives = true;
  bool reports_remote_errors = false;
};

}  // namespace ndverbs::soft
