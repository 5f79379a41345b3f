#include "os/wait_descriptor.hpp"

#include <sys/eventfd.h>

#include <cerrno>
#include <system_error>

namespace ndverbs::os {

// Blocking, as a program expects a new descriptor to be. It is read only when it holds a token.
WaitDescriptor::WaitDescriptor() : handle_(eventfd(0, EFD_CLOEXEC)) {
  if (handle_ == kNoSocket) throw std::system_error(errno, std::system_category(), "eventfd");
}

bool WaitDescriptor::put_token() noexcept { return eventfd_write(handle_, 1) == 0; }

bool WaitDescriptor::take_token() noexcept {
  eventfd_t count = 0;
  return eventfd_read(handle_, &count) == 0;
}

}  // namespace ndverbs::os
