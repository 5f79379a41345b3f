#include "os/udp_socket.hpp"

namespace ndverbs::os {

SocketError UdpSocket::open_at(const SocketAddress& local,
                               std::span<UdpSocket* const> beside) noexcept {
  const SocketError error = open(local.family(), SOCK_DGRAM);
  if (error != SocketError::kNone) return error;
  set_option(SOL_SOCKET, SO_RCVBUF, kBufferBytes);
  set_option(SOL_SOCKET, SO_SNDBUF, kBufferBytes);
  configure(local.family());
  if (beside.empty() || !binds_whole_interface()) return bind(local);
  // Under Wine an interface's socket conflicts with loopback's, so both share the port for the
  // bind. Sharing ends with this call, so that other processes are still kept out.
  const auto share = [&](int on) {
    set_option(SOL_SOCKET, SO_REUSEADDR, on);
    for (UdpSocket* const other : beside) other->set_option(SOL_SOCKET, SO_REUSEADDR, on);
  };
  share(1);
  const SocketError outcome = bind(local);
  share(0);
  return outcome;
}

void UdpSocket::set_traffic_class(int family, std::uint8_t value) noexcept {
  if (std::exchange(traffic_class_, value) == value) return;
  if (family == AF_INET) {
    set_option(IPPROTO_IP, IP_TOS, value);
  } else {
    set_option(IPPROTO_IPV6, IPV6_TCLASS, value);
  }
}

SocketError UdpSocket::open_raw() noexcept {
  const SocketError error = open(AF_INET, SOCK_RAW, IPPROTO_RAW);
  if (error != SocketError::kNone) return error;
  set_option(SOL_SOCKET, SO_SNDBUF, kBufferBytes);
  return set_option(IPPROTO_IP, IP_HDRINCL, 1);
}

}  // namespace ndverbs::os
