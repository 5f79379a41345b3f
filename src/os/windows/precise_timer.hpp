// An ordinary time-out ends on a tick of the system's clock, which is 15.6 ms long. A
// high-resolution timer does not, and needs no change to the tick of the whole process.
#pragma once

#include "os/completion_port.hpp"

namespace ndverbs::os {

// For one thread at a time.
class PreciseTimer {
 public:
  enum Outcome : std::uint8_t { kSignalled, kExpired, kFailed };

  PreciseTimer() noexcept;

  // A longer wait can bear a tick more, and is spared the further system calls.
  static bool is_needed_for(Deadline deadline) noexcept {
    return deadline != kNever && deadline < Clock::now() + std::chrono::milliseconds(50);
  }

  // Waits for `object` until the deadline. It fails at once where Windows has no such timer, which
  // is before version 1803.
  Outcome wait(HANDLE object, Deadline deadline) noexcept;

 private:
  FileHandle timer_;
};

}  // namespace ndverbs::os
