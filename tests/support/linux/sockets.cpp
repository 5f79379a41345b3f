#include <fcntl.h>
#include <poll.h>

#include <stdexcept>

#include "support/tcp.hpp"

namespace ndverbs::test {

// This uses poll, because select cannot take a high descriptor.
bool becomes_readable(os::SocketHandle socket, int milliseconds) {
  pollfd entry{socket, POLLIN, 0};
  if (poll(&entry, 1, milliseconds) < 0 || (entry.revents & POLLNVAL) != 0) {
    throw std::runtime_error("poll failed on a test's own socket");
  }
  return entry.revents != 0;
}

void make_non_blocking(os::SocketHandle socket) {
  fcntl(socket, F_SETFL, fcntl(socket, F_GETFL) | O_NONBLOCK);
}

}  // namespace ndverbs::test
