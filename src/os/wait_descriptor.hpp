// A flag that a program can wait for with poll or select: a descriptor on Linux and a socket on
// Windows. The caller serialises its calls.
#pragma once

#include "os/platform.hpp"

namespace ndverbs::os {

class WaitDescriptor {
 public:
  // Throws std::system_error if the system refuses.
  WaitDescriptor();
  ~WaitDescriptor() { close_socket(handle_); }
  WaitDescriptor(const WaitDescriptor&) = delete;
  WaitDescriptor& operator=(const WaitDescriptor&) = delete;

  SocketHandle handle() const noexcept { return handle_; }

  // It is readable while raised.
  void set(bool raised) noexcept {
    if (raised != raised_ && (raised ? put_token() : take_token())) raised_ = raised;
  }

 private:
  bool put_token() noexcept;
  bool take_token() noexcept;

  SocketHandle handle_;
  bool raised_ = false;
};

}  // namespace ndverbs::os
