// An ordinary timeout ends on a tick of the system's clock, which is 15.6 ms long. A
// high-resolution timer does not, and needs no change to the tick of the whole process.
#pragma once

#include "os/completion_port.hpp"

namespace ndverbs::os {

// Only one thread at a time may use a timer.
class PreciseTimer {
 public:
  enum Outcome : std::uint8_t { kSignalled, kExpired, kFailed };

  PreciseTimer() noexcept;

  // A longer wait can afford to be a tick late, and so saves the timer's system calls.
  static bool is_needed_for(Deadline deadline) noexcept {
    return deadline != kNever && deadline < Clock::now() + std::chrono::milliseconds(50);
  }

  // Waits for `object` until the deadline. Fails at once before Windows 10 version 1803, which has
  // no high-resolution timer.
  Outcome wait(HANDLE object, Deadline deadline) noexcept;

 private:
  FileHandle timer_;
};

}  // namespace ndverbs::os
