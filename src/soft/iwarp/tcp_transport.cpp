#include "soft/iwarp/tcp_transport.hpp"

#include "soft/iwarp/tcp_port.hpp"

namespace ndverbs::soft::iwarp {

static_assert(Batch::kMaxSlices <= os::TcpSocket::kMaxSlices);

TcpTransport::TcpTransport(Device& device)
    : device_(device), reaper_(device.reactor(), [this] { retired_.clear(); }) {}

LinkHandle TcpTransport::create_link() {
  TcpLink& link = links_.emplace_front(*this);
  link.set_place(links_.begin());
  return LinkHandle(&link);
}

std::unique_ptr<Port> TcpTransport::create_port(PortEvents& events) {
  return std::make_unique<TcpPort>(*this, events);
}

void TcpTransport::retire(std::list<TcpLink>::iterator link) {
  retired_.splice(retired_.end(), links_, link);
  reaper_.set(Time{});
}

}  // namespace ndverbs::soft::iwarp
