#pragma once

#include <cerrno>
#include <system_error>

#include "os/fork.hpp"
#include "os/socket.hpp"

namespace ndverbs::os {

// Takes ownership of the descriptor that `call` has returned, or throws its error.
inline Socket checked_descriptor(int descriptor, const char* call) {
  if (descriptor < 0) throw std::system_error(errno, std::generic_category(), call);
  set_own_descriptor(descriptor, true);
  return Socket(descriptor);
}

}  // namespace ndverbs::os
