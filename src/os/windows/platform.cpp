#include "os/platform.hpp"

namespace ndverbs::os {

// WSAStartup is never undone, because a DLL may not call WSACleanup while it is being unloaded.
void start_sockets() noexcept {
  [[maybe_unused]] static const int started = [] {
    WSADATA data;
    return WSAStartup(MAKEWORD(2, 2), &data);
  }();
}

void close_socket(SocketHandle socket) noexcept { closesocket(socket); }

}  // namespace ndverbs::os
