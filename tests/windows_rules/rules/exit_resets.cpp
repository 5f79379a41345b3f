// When a process ends, Windows resets each connection that it has not closed, and drops what is
// unsent. Wine would go on sending. A linger time of zero, until closesocket, has the same effect.
#include "../rules.hpp"

namespace ndverbs::windows_rules {
namespace {

decltype(&WSASocketW) next_open = nullptr;
decltype(&accept) next_accept = nullptr;
decltype(&closesocket) next_close = nullptr;

SOCKET set_abortive(SOCKET socket, bool abortive) {
  const int error = WSAGetLastError();
  const linger option{abortive, 0};
  setsockopt(socket, SOL_SOCKET, SO_LINGER, reinterpret_cast<const char*>(&option), sizeof option);
  WSASetLastError(error);
  return socket;
}

SOCKET WSAAPI open_abortive(int family, int type, int protocol, WSAPROTOCOL_INFOW* info,
                            GROUP group, DWORD flags) {
  return set_abortive(next_open(family, type, protocol, info, group, flags), true);
}

SOCKET WSAAPI accept_abortive(SOCKET listener, sockaddr* address, int* size) {
  return set_abortive(next_accept(listener, address, size), true);
}

int WSAAPI close_gracefully(SOCKET socket) { return next_close(set_abortive(socket, false)); }

const Rule exit_resets([](HMODULE module) {
  return os::redirect_import(module, "WSASocketW", open_abortive, next_open) &&
         os::redirect_import(module, "accept", accept_abortive, next_accept) &&
         os::redirect_import(module, "closesocket", close_gracefully, next_close);
});

}  // namespace
}  // namespace ndverbs::windows_rules
