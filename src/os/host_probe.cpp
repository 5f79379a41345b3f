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
  if (socket_.handle() == kNoSocket) return false;
  // Linux and Windows report the ICMP error to a read. Wine reports it only through SO_ERROR and
  // never clears it, so the socket is closed after each answer.
  char byte = 0;
  SocketError error =
      recv(socket_.handle(), &byte, 1, 0) < 0 ? last_socket_error() : SocketError::kNone;
  if (error == SocketError::kWouldBlock) error = socket_.pending_error();
  if (error != SocketError::kRefused && error != SocketError::kReset) return false;
  socket_.close();
  return true;
}

}  // namespace ndverbs::os
