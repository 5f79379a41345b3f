#include <stdexcept>

#include "support/tcp.hpp"

namespace ndverbs::test {

bool becomes_readable(os::SocketHandle socket, int milliseconds) {
  fd_set sockets;
  FD_ZERO(&sockets);
  FD_SET(socket, &sockets);
  timeval limit{milliseconds / 1000, milliseconds % 1000 * 1000};
  const int ready = select(0, &sockets, nullptr, nullptr, &limit);
  if (ready < 0) throw std::runtime_error("select failed on a test's own socket");
  return ready > 0;
}

void make_non_blocking(os::SocketHandle socket) {
  u_long on = 1;
  ioctlsocket(socket, FIONBIO, &on);
}

}  // namespace ndverbs::test
