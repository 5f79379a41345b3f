#include "os/wait_descriptor.hpp"

#include <cerrno>
#include <system_error>

#include "os/fork.hpp"

namespace ndverbs::os {

// The descriptor is blocking, as a program expects a new one to be.
WaitDescriptor::WaitDescriptor() {
  int pair[2];
  if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, pair) != 0) {
    throw std::system_error(errno, std::system_category(), "socketpair");
  }
  for (const int end : pair) set_own_descriptor(end, true);
  handle_ = pair[0];
  writer_ = pair[1];
}

WaitDescriptor::~WaitDescriptor() {
  close_socket(handle_);
  close_socket(writer_);
}

bool WaitDescriptor::put_token() noexcept { return send(writer_, "", 1, MSG_NOSIGNAL) == 1; }

bool WaitDescriptor::take_token() noexcept {
  char token = 0;
  return recv(handle_, &token, 1, MSG_DONTWAIT) == 1;
}

int WaitDescriptor::await() const {
  char token = 0;
  return recv(handle_, &token, 1, MSG_PEEK) == 1 ? 0 : errno;
}

}  // namespace ndverbs::os
