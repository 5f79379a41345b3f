// Once a connection has been reset, Windows drops what had arrived and was not yet read. Under Wine
// it can still be read.
#include "../rules.hpp"

namespace ndverbs::windows_rules {
namespace {

decltype(&WSARecv) next_receive = nullptr;

// A send of nothing fails on a connection that is gone, and puts nothing on the wire of another.
// After our own shutdown it always fails, so a reset from then on goes unseen.
bool has_been_reset(SOCKET socket) {
  WSAPOLLFD state{socket, POLLIN, 0};
  if (WSAPoll(&state, 1, 0) != 1 || (state.revents & (POLLHUP | POLLERR)) == 0) return false;
  return (state.revents & POLLERR) != 0 ||
         (send(socket, "", 0, 0) != 0 && WSAGetLastError() != WSAESHUTDOWN);
}

int WSAAPI receive_unless_reset(SOCKET socket, WSABUF* buffers, DWORD count, DWORD* received,
                                DWORD* flags, OVERLAPPED* overlapped,
                                LPWSAOVERLAPPED_COMPLETION_ROUTINE routine) {
  if (has_been_reset(socket)) {
    WSASetLastError(WSAECONNRESET);
    return SOCKET_ERROR;
  }
  return next_receive(socket, buffers, count, received, flags, overlapped, routine);
}

const Rule reset_discards([](HMODULE module) {
  return os::redirect_import(module, "WSARecv", receive_unless_reset, next_receive);
});

}  // namespace
}  // namespace ndverbs::windows_rules
