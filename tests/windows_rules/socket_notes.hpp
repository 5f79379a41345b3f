#pragma once

#include <map>
#include <utility>

#include "os/mutex.hpp"
#include "os/windows/imports.hpp"

#include <mswsock.h>

namespace ndverbs::windows_rules {

// What one rule remembers of each open socket.
template <class Note>
class SocketNotes {
 public:
  // Calls `action` with the notes locked, and returns what it returns.
  template <class Action>
  static auto use(Action action) {
    const os::Guard guard(mutex);
    return action(all);
  }

  static Note of(SOCKET socket) {
    return use([&](auto& notes) { return notes.contains(socket) ? notes[socket] : Note(); });
  }

  template <class Change>
  static void change(SOCKET socket, Change action) {
    use([&](auto& notes) { action(notes[socket]); });
  }

  // Has each note dropped when `module` closes its socket.
  static bool attach(HMODULE module) {
    return os::redirect_import(module, "closesocket", forget_and_close, next_close);
  }

 private:
  static int WSAAPI forget_and_close(SOCKET socket) {
    use([&](auto& notes) { notes.erase(socket); });
    return next_close(socket);
  }

  static inline os::Mutex mutex;
  static inline auto& all = *new std::map<SOCKET, Note>;  // Sockets are closed during exit too.
  static inline decltype(&closesocket) next_close = nullptr;
};

// WSARecvMsg is not imported, but fetched through WSAIoctl. Call this after one that succeeded.
inline void redirect_receive_message(DWORD code, const void* in, void* out, LPFN_WSARECVMSG ours,
                                     LPFN_WSARECVMSG& next) {
  constexpr GUID kReceiveMessage = WSAID_WSARECVMSG;
  if (code == SIO_GET_EXTENSION_FUNCTION_POINTER &&
      *static_cast<const GUID*>(in) == kReceiveMessage)
    next = std::exchange(*static_cast<LPFN_WSARECVMSG*>(out), ours);
}

inline int fail_with(int error) {
  WSASetLastError(error);
  return SOCKET_ERROR;
}

}  // namespace ndverbs::windows_rules
