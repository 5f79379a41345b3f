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

  // Sleeps while the word holds `expected`. May return early.
  void wait(std::uint32_t expected, Deadline deadline) noexcept;
  void wake() noexcept;
  // Moves the deadline of the wait in progress, where the system can. That costs far less than a
  // wake-up does. It must not follow a wake() of the same wait.
  void postpone(Deadline deadline) noexcept;

 private:
  struct State;

  std::atomic<std::uint32_t>& word_;
  std::unique_ptr<State> state_;
};

}  // namespace ndverbs::os
