#include "os/platform.hpp"

#include <unistd.h>

namespace ndverbs::os {

void start_sockets() noexcept {}

void close_socket(SocketHandle socket) noexcept { ::close(socket); }

}  // namespace ndverbs::os
