#include <fcntl.h>

#include "support/tcp.hpp"

namespace ndverbs::test {

void make_non_blocking(os::SocketHandle socket) {
  fcntl(socket, F_SETFL, fcntl(socket, F_GETFL) | O_NONBLOCK);
}

}  // namespace ndverbs::test
