// An ordinary timeout ends on a tick of the system's clock, which is 15.6 ms long. A
// high-resolution timer does not, and needs no change to the tick of the whole process.
#pragma once

#include "os/completion_port.hpp"

namespace ndverbs::os {

// Only one thread at a time may wait for a timer. The constructor throws std::system_error.
class PreciseTimer {
 public:
  // Before Windows 10 version 1803, which has no high-resolution timer, it is an ordinary one.
  PreciseTimer();

  // A longer wait can afford to be a tick late, and so saves the timer's system calls.
  static bool is_needed_for(Deadline deadline) noexcept {
    return deadline != kNever && deadline < Clock::now() + std::chrono::milliseconds(50);
  }

  // Also takes back an earlier expiry. False if the system refuses.
  bool set(Deadline deadline) noexcept;
  // Waits until `object` is signalled or the timer expires.
  enum Outcome : std::uint8_t { kSignalled, kExpired, kFailed };
  Outcome wait(HANDLE object) noexcept;

 private:
  FileHandle timer_;
};

}  // namespace ndverbs::os
