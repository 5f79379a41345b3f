// An overlapped request on whose event one thread sleeps, and that never reaches a completion port.
#pragma once

#include <memory>

#include "os/futex.hpp"
#include "os/platform.hpp"

namespace ndverbs::os {

class RequestEvent {
 public:
  // Null on Linux, whose requests have no events. Throws std::system_error if a system call fails.
  static std::unique_ptr<RequestEvent> create();
  virtual ~RequestEvent() = default;

  virtual OVERLAPPED* get() noexcept = 0;
  // Sleeps until the request has finished, interrupt() is called, or the deadline comes.
  virtual void wait(Deadline deadline) noexcept = 0;
  // Ends the current wait, or the next one if there is none.
  virtual void interrupt() noexcept = 0;
};

}  // namespace ndverbs::os
