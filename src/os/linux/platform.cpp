#include "os/platform.hpp"

#include <unistd.h>

#include "os/fork.hpp"

namespace ndverbs::os {

void start_sockets() noexcept {}

void close_socket(SocketHandle socket) noexcept {
  set_own_descriptor(socket, false);
  ::close(socket);
}

}  // namespace ndverbs::os
