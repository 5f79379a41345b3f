// futex_wait() for one thread whose short time-outs must not be stretched to Windows' tick.
#pragma once

#include <memory>

#include "os/futex.hpp"

namespace ndverbs::os {

// Throws std::system_error if the system refuses to create it.
class PreciseFutex {
 public:
  explicit PreciseFutex(std::atomic<std::uint32_t>& word);
  ~PreciseFutex();
  PreciseFutex(const PreciseFutex&) = delete;
  PreciseFutex& operator=(const PreciseFutex&) = delete;

  // Sleeps while the word holds `expected`. May return early.
  void wait(std::uint32_t expected, Deadline deadline) noexcept;
  void wake() noexcept;

 private:
  struct State;

  std::atomic<std::uint32_t>& word_;
  std::unique_ptr<State> state_;
};

}  // namespace ndverbs::os
