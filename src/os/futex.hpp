// Sleeping on a word of memory. Mutex and Condition are built on these calls.
#pragma once

#include <atomic>
#include <chrono>
#include <cstdint>

namespace ndverbs::os {

using Clock = std::chrono::steady_clock;
using Deadline = Clock::time_point;
inline constexpr Deadline kNever = Deadline::max();

// The deadline of a timeout in the C convention, where a negative one means "never".
inline Deadline deadline_after(int milliseconds) noexcept {
  return milliseconds < 0 ? kNever : Clock::now() + std::chrono::milliseconds(milliseconds);
}

// The timeout that reaches `deadline`, rounded up, or -1 for kNever.
inline int milliseconds_until(Deadline deadline) noexcept {
  if (deadline == kNever) return -1;
  const auto left = std::chrono::ceil<std::chrono::milliseconds>(deadline - Clock::now()).count();
  if (left <= 0) return 0;
  return left > INT32_MAX ? INT32_MAX : static_cast<int>(left);
}

// Sleeps while `word` holds `expected`. May return early. False if a signal handler ran.
bool futex_wait(std::atomic<std::uint32_t>& word, std::uint32_t expected,
                Deadline deadline) noexcept;
void futex_wake_one(std::atomic<std::uint32_t>& word) noexcept;
void futex_wake_all(std::atomic<std::uint32_t>& word) noexcept;

}  // namespace ndverbs::os
