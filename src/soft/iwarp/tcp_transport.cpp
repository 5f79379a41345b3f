#include "soft/iwarp/tcp_transport.hpp"

#include "soft/iwarp/tcp_port.hpp"

namespace ndverbs::soft::iwarp {

static_assert(Batch::kMaxSlices <= os::TcpSocket::kMaxSlices);

TcpTransport::TcpTransport(Device& device) : device_(device), links_(device.reactor()) {}

std::unique_ptr<Port> TcpTransport::create_port(PortEvents& events) {
  return std::make_unique<TcpPort>(*this, events);
}

}  // namespace ndverbs::soft::iwarp
