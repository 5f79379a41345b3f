#include "soft/iwarp/tcp_transport.hpp"

#include "soft/iwarp/tcp_port.hpp"

namespace ndverbs::soft::iwarp {

static_assert(Batch::kMaxSlices <= os::TcpSocket::kMaxSlices);

TcpTransport::TcpTransport(Device& device) : device_(device), links_(device.reactor()) {}

std::size_t TcpTransport::undelivered_bytes() {
  std::size_t total = 0;
  for (const TcpLink& link : links_.live()) total += link.undelivered_bytes();
  return total;
}

std::unique_ptr<Port> TcpTransport::create_port(PortEvents& events) {
  return std::make_unique<TcpPort>(*this, events);
}

}  // namespace ndverbs::soft::iwarp
