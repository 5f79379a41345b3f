// Windows has options for the number of keep-alive probes and for how long it retransmits, which
// Wine refuses. This rule stores them and gives them back. It does not act on them.
#include "../rules.hpp"
#include "../socket_notes.hpp"
#include "os/windows/socket_options.hpp"

namespace ndverbs::windows_rules::tcp_limits {
namespace {

struct Limits {
  int& named(int option) { return option == os::kTcpKeepCount ? probes : retransmit_seconds; }

  int probes = 10;
  int retransmit_seconds = 0;
};
using Notes = SocketNotes<Limits>;

decltype(&setsockopt) next_set_option = nullptr;
decltype(&getsockopt) next_get_option = nullptr;

bool is_limit(int level, int name) {
  return level == IPPROTO_TCP && (name == os::kTcpKeepCount || name == os::kTcpMaxRetransmitTime);
}

int WSAAPI set_option(SOCKET socket, int level, int name, const char* value, int size) {
  if (!is_limit(level, name)) return next_set_option(socket, level, name, value, size);
  const int number = *reinterpret_cast<const int*>(value);
  if (name == os::kTcpKeepCount && number > UINT8_MAX) return fail_with(WSAEINVAL);
  Notes::change(socket, [&](Limits& limits) { limits.named(name) = number; });
  return 0;
}

int WSAAPI get_option(SOCKET socket, int level, int name, char* value, int* size) {
  if (!is_limit(level, name)) return next_get_option(socket, level, name, value, size);
  *reinterpret_cast<int*>(value) = Notes::of(socket).named(name);
  return 0;
}

const Rule rule([](HMODULE module) {
  return Notes::attach(module) &&
         os::redirect_import(module, "setsockopt", set_option, next_set_option) &&
         os::redirect_import(module, "getsockopt", get_option, next_get_option);
});

}  // namespace
}  // namespace ndverbs::windows_rules::tcp_limits
