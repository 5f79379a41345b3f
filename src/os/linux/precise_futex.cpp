#include "os/precise_futex.hpp"

namespace ndverbs::os {

// Linux's futex is precise as it is.
struct PreciseFutex::State {};

PreciseFutex::PreciseFutex(std::atomic<std::uint32_t>& word) : word_(word) {}

PreciseFutex::~PreciseFutex() = default;

void PreciseFutex::wait(std::uint32_t expected, Deadline deadline) noexcept {
  futex_wait(word_, expected, deadline);
}

void PreciseFutex::wake() noexcept { futex_wake_one(word_); }

}  // namespace ndverbs::os
