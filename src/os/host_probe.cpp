#include "os/host_probe.hpp"

namespace ndverbs::os {

SocketError HostProbe::send(const SocketAddress& local, const SocketAddress& host) noexcept {
  constexpr std::uint16_t kTraceroutePort = 33434;
  if (socket_.handle() == kNoSocket) {
    const SocketAddress closed = host.with_port(kTraceroutePort);
    Socket opened;
    SocketError error = opened.open(host.family(), SOCK_DGRAM);
    if (error == SocketError::kNone) error = opened.bind(local.with_port(0));
    if (error != SocketError::kNone) return error;
    // Only a connected socket is sure to be told of ICMP's errors.
    if (connect(opened.handle(), closed.get(), static_cast<socklen_t>(closed.size())) != 0) {
      return last_socket_error();
    }
    socket_ = std::move(opened);
  }
  return ::send(socket_.handle(), "", 0, 0) < 0 ? last_socket_error() : SocketError::kNone;
}

bool HostProbe::take_answer() noexcept {
  char byte = 0;
  if (socket_.handle() == kNoSocket || recv(socket_.handle(), &byte, 1, 0) >= 0) return false;
  const SocketError error = last_socket_error();
  return error == SocketError::kRefused || error == SocketError::kReset;  // Windows says reset.
}

}  // namespace ndverbs::os
