#include "os/socket.hpp"

namespace ndverbs::os {
namespace {

SocketError outcome_of(int result) noexcept {
  return result == 0 ? SocketError::kNone : last_socket_error();
}

}  // namespace

void Socket::close() noexcept {
  if (handle_ != kNoSocket) close_socket(std::exchange(handle_, kNoSocket));
}

SocketError Socket::bind(const SocketAddress& address) noexcept {
  if (address.family() == AF_INET6) set_option(IPPROTO_IPV6, IPV6_V6ONLY, 1);
  // NOLINTNEXTLINE(clang-analyzer-unix.StdCLibraryFunctions): a failed open() sets errno.
  return outcome_of(::bind(handle_, address.get(), static_cast<socklen_t>(address.size())));
}

SocketAddress Socket::local_address() const noexcept {
  sockaddr_in6 address{};
  socklen_t size = sizeof address;
  getsockname(handle_, reinterpret_cast<sockaddr*>(&address), &size);
  return SocketAddress::from(&address, size).value_or(SocketAddress());
}

SocketError Socket::set_option(int level, int name, int value) noexcept {
  return outcome_of(
      setsockopt(handle_, level, name, reinterpret_cast<const char*>(&value), sizeof value));
}

int Socket::option(int level, int name) const noexcept {
  int value = 0;
  socklen_t size = sizeof value;
  return getsockopt(handle_, level, name, reinterpret_cast<char*>(&value), &size) == 0 ? value : 0;
}

SocketError TcpSocket::open_at(const SocketAddress& local) noexcept {
  const SocketError error = open(local.family(), SOCK_STREAM);
  if (error != SocketError::kNone) return error;
  // Linux looks for a free port in only half of its range if SO_REUSEADDR is set before the bind,
  // and past 7,000 ports then takes milliseconds over each.
  if (local.port() != 0) allow_prompt_rebinding();
  const SocketError bind_error = bind(local);
  if (local.port() == 0) allow_prompt_rebinding();
  return bind_error;
}

SocketError TcpSocket::start_connect(const SocketAddress& peer) noexcept {
  prepare_to_connect(peer);
  const SocketError error =
      outcome_of(connect(handle(), peer.get(), static_cast<socklen_t>(peer.size())));
  return error == SocketError::kWouldBlock ? SocketError::kNone : error;
}

}  // namespace ndverbs::os
