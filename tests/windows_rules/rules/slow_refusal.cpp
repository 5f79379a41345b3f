// Windows answers a refusal by sending the SYN again, and reports it only after 2 s, unless
// SIO_TCP_INITIAL_RTO says otherwise. Wine reports it at once. Here the call that would give the
// refusal waits instead, so unlike on Windows the thread does nothing else meanwhile.
#include <thread>

#include "../rules.hpp"
#include "../socket_notes.hpp"
#include "os/windows/socket_options.hpp"

#include <mstcpip.h>

namespace ndverbs::windows_rules::slow_refusal {
namespace {

struct Attempt {
  bool retransmits = true;
  os::Deadline start{};
};
using Attempts = SocketNotes<Attempt>;

decltype(&WSAIoctl) next_control = nullptr;
decltype(&connect) next_connect = nullptr;
decltype(&getsockopt) next_get_option = nullptr;

void retransmit(SOCKET socket) {
  const Attempt attempt = Attempts::of(socket);
  if (attempt.retransmits) std::this_thread::sleep_until(attempt.start + std::chrono::seconds(2));
}

int WSAAPI control(SOCKET socket, DWORD code, void* in, DWORD in_size, void* out, DWORD out_size,
                   DWORD* returned, OVERLAPPED* overlapped,
                   LPWSAOVERLAPPED_COMPLETION_ROUTINE routine) {
  if (code != SIO_TCP_INITIAL_RTO) {
    return next_control(socket, code, in, in_size, out, out_size, returned, overlapped, routine);
  }
  const auto* const wanted = static_cast<TCP_INITIAL_RTO_PARAMETERS*>(in);
  if (in_size != sizeof *wanted) return fail_with(WSAEINVAL);
  Attempts::change(socket, [&](Attempt& attempt) {
    attempt.retransmits = wanted->MaxSynRetransmissions != os::InitialRto::kNoRetransmissions;
  });
  return 0;
}

int WSAAPI connect_slowly(SOCKET socket, const sockaddr* address, int size) {
  Attempts::change(socket, [](Attempt& attempt) { attempt.start = os::Clock::now(); });
  if (next_connect(socket, address, size) == 0) return 0;
  const int error = WSAGetLastError();
  if (error == WSAECONNREFUSED) retransmit(socket);
  return fail_with(error);
}

int WSAAPI get_option(SOCKET socket, int level, int name, char* value, int* size) {
  const int result = next_get_option(socket, level, name, value, size);
  if (result == 0 && level == SOL_SOCKET && name == SO_ERROR &&
      *reinterpret_cast<int*>(value) == WSAECONNREFUSED) {
    retransmit(socket);
  }
  return result;
}

const Rule rule([](HMODULE module) {
  return Attempts::attach(module) &&
         os::redirect_import(module, "WSAIoctl", control, next_control) &&
         os::redirect_import(module, "connect", connect_slowly, next_connect) &&
         os::redirect_import(module, "getsockopt", get_option, next_get_option);
});

}  // namespace
}  // namespace ndverbs::windows_rules::slow_refusal
