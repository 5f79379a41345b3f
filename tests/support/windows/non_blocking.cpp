#include "support/tcp.hpp"

namespace ndverbs::test {

void make_non_blocking(os::SocketHandle socket) {
  u_long on = 1;
  ioctlsocket(socket, FIONBIO, &on);
}

}  // namespace ndverbs::test
