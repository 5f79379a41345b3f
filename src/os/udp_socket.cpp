#include "os/udp_socket.hpp"

namespace ndverbs::os {

SocketError UdpSocket::open_at(const SocketAddress& local) noexcept {
  const SocketError error = open(local.family(), SOCK_DGRAM);
  if (error != SocketError::kNone) return error;
  set_option(SOL_SOCKET, SO_RCVBUF, kBufferBytes);
  set_option(SOL_SOCKET, SO_SNDBUF, kBufferBytes);
  configure(local.family());
  return bind(local);
}

SocketError UdpSocket::open_raw() noexcept {
  const SocketError error = open(AF_INET, SOCK_RAW, IPPROTO_RAW);
  if (error != SocketError::kNone) return error;
  set_option(SOL_SOCKET, SO_SNDBUF, kBufferBytes);
  return set_option(IPPROTO_IP, IP_HDRINCL, 1);
}

}  // namespace ndverbs::os
