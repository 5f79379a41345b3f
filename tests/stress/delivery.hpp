// Random programs for the model of delivery and order: one end streams Sends, Writes and Reads at
// a peer that posts its receives late, and leaves at any point. Each step throws if it fails.
#pragma once

#include <cstdint>
#include <vector>

#include "stress/api.hpp"

namespace ndverbs::stress {

enum class Leaving : std::uint8_t { kDisconnect, kClose, kExit };

struct Transfer {
  static constexpr std::size_t kLargest = 20'000;

  Operation operation;
  // A slot of the receiver's memory. Message n is received in slot n, and Writes and Reads aim at
  // the slot of a recent message, so that any that overtakes leaves a trace.
  std::size_t slot;
  std::size_t size;
};

struct Delivery {
  explicit Delivery(std::uint32_t chosen_seed);

  std::uint32_t seed;
  std::vector<Transfer> transfers;
  std::size_t awaited = 0;  // The sender leaves when this many have completed.
  std::size_t window = 0;   // The most receives that are posted at once.
};

// Connects and runs the transfers. Checks what each Read brings.
void send_all(const Delivery& delivery, const char* host, std::uint16_t port, Leaving leaving);
// Accepts, and posts receives until it hears of the disconnect. Checks that every transfer which
// completed at the sender has by then had its effect, in order.
void receive_all(const Delivery& delivery, Server& server);

}  // namespace ndverbs::stress
