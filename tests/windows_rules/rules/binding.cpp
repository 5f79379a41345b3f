// Who may bind a TCP port that is taken, by the table for one user in Microsoft's "Using
// SO_REUSEADDR and SO_EXCLUSIVEADDRUSE". Wine follows Linux, which never lets the wildcard and one
// address share a port. The rule knows the sockets of this process alone.
#include "../rules.hpp"
#include "../socket_notes.hpp"
#include "os/address.hpp"

namespace ndverbs::windows_rules::binding {
namespace {

struct Binding {
  os::SocketAddress address;
  bool exclusive = false;
  bool accepted = false;  // A connection, which has the address and option of its listener.
};
using Bindings = SocketNotes<Binding>;

decltype(&setsockopt) next_set_option = nullptr;
decltype(&bind) next_bind = nullptr;
decltype(&accept) next_accept = nullptr;

bool is_tcp(SOCKET socket) {
  int type = 0;
  int size = sizeof type;
  getsockopt(socket, SOL_SOCKET, SO_TYPE, reinterpret_cast<char*>(&type), &size);
  return type == SOCK_STREAM;
}

bool overlap(const os::SocketAddress& one, const os::SocketAddress& other) {
  return one.family() == other.family() && one.port() == other.port() &&
         (one.is_wildcard() || other.is_wildcard() || one.same_host(other));
}

// The error of the second of two overlapping binds, or zero if they may share their port.
int refusal_of(const Binding& second, const Binding& first) {
  if (first.accepted) return first.exclusive && second.exclusive ? WSAEADDRINUSE : 0;
  if (first.address.same_host(second.address)) return WSAEADDRINUSE;
  if (first.address.is_wildcard()) return first.exclusive ? WSAEACCES : 0;
  return second.exclusive ? WSAEADDRINUSE : 0;
}

int WSAAPI set_option(SOCKET socket, int level, int name, const char* value, int size) {
  if (level != SOL_SOCKET || name != SO_EXCLUSIVEADDRUSE || !is_tcp(socket)) {
    return next_set_option(socket, level, name, value, size);
  }
  Bindings::change(socket, [&](Binding& binding) { binding.exclusive = *value != 0; });
  return 0;
}

int WSAAPI bind_as_windows(SOCKET socket, const sockaddr* address, int size) {
  auto wanted = os::SocketAddress::from(address, size);
  if (!wanted || !is_tcp(socket)) return next_bind(socket, address, size);
  if (wanted->port() == kReservedPort) return fail_with(WSAEACCES);
  return Bindings::use([&](auto& bindings) {
    const Binding ours{*wanted, bindings[socket].exclusive};
    bool shared = false;
    bool follows_connections = false;
    for (const auto& [other, theirs] : bindings) {
      if (!overlap(ours.address, theirs.address)) continue;
      if (const int refusal = refusal_of(ours, theirs)) return fail_with(refusal);
      (theirs.accepted ? follows_connections : shared) = true;
    }
    // Linux lets a bind pass the connections of an earlier listener only if both have this option.
    const int reuse = ours.exclusive || follows_connections ? 1 : 0;
    next_set_option(socket, SOL_SOCKET, SO_REUSEADDR, reinterpret_cast<const char*>(&reuse),
                    sizeof reuse);
    // Linux cannot share the port, so the bind succeeds on another and the socket gets no callers.
    if (shared) wanted = wanted->with_port(0);
    if (next_bind(socket, wanted->get(), static_cast<int>(wanted->size())) != 0)
      return SOCKET_ERROR;

    sockaddr_in6 bound{};
    int bound_size = sizeof bound;
    getsockname(socket, reinterpret_cast<sockaddr*>(&bound), &bound_size);
    bindings[socket].address =
        os::SocketAddress::from(&bound, bound_size).value_or(os::SocketAddress());
    return 0;
  });
}

SOCKET WSAAPI accept_and_note(SOCKET listener, sockaddr* address, int* size) {
  const SOCKET connection = next_accept(listener, address, size);
  if (connection == INVALID_SOCKET) return connection;
  const Binding parent = Bindings::of(listener);
  Bindings::change(connection,
                   [&](Binding& ours) { ours = {parent.address, parent.exclusive, true}; });
  return connection;
}

const Rule rule([](HMODULE module) {
  return Bindings::attach(module) &&
         os::redirect_import(module, "setsockopt", set_option, next_set_option) &&
         os::redirect_import(module, "bind", bind_as_windows, next_bind) &&
         os::redirect_import(module, "accept", accept_and_note, next_accept);
});

}  // namespace
}  // namespace ndverbs::windows_rules::binding
