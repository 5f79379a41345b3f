// A flag that a program can wait for with poll or select: a descriptor on Linux and a socket on
// Windows. The caller serialises its calls.
#pragma once

#include "os/platform.hpp"

namespace ndverbs::os {

class WaitDescriptor {
 public:
  // Throws std::system_error if a system call fails.
  WaitDescriptor();
  ~WaitDescriptor();
  WaitDescriptor(const WaitDescriptor&) = delete;
  WaitDescriptor& operator=(const WaitDescriptor&) = delete;

  SocketHandle handle() const noexcept { return handle_; }

  // The descriptor is readable while the flag is raised.
  void set(bool raised) noexcept {
    if (raised != raised_) change(raised);
  }

  // Waits until the flag is raised, unless the program has made the descriptor non-blocking.
  // Returns 0 or an errno value. This one call needs no lock, and a thread may be cancelled in it.
  int await() const;

 private:
  void change(bool raised) noexcept;
  bool put_token() noexcept;
  bool take_token() noexcept;

  SocketHandle handle_ = kNoSocket;
  SocketHandle writer_ = kNoSocket;
  bool raised_ = false;
};

}  // namespace ndverbs::os
