// futex_wait() for one thread whose short timeouts must not be rounded up to Windows' clock tick.
#pragma once

#include <memory>

#include "os/futex.hpp"

namespace ndverbs::os {

// The constructor throws std::system_error if a system call fails.
class PreciseFutex {
 public:
  explicit PreciseFutex(std::atomic<std::uint32_t>& word);
  ~PreciseFutex();
  PreciseFutex(const PreciseFutex&) = delete;
  PreciseFutex& operator=(const PreciseFutex&) = delete;

  // Sleeps while the word holds `expected`. May return early. With kNever, a deadline that
  // move_deadline() has set still holds.
  void wait(std::uint32_t expected, Deadline deadline) noexcept;
  void wake() noexcept;
  // For another thread, and far cheaper than a wake-up. It must not follow a wake() of the same
  // wait.
  void move_deadline(Deadline deadline) noexcept;

 private:
  struct State;

  std::atomic<std::uint32_t>& word_;
  std::unique_ptr<State> state_;
};

}  // namespace ndverbs::os
