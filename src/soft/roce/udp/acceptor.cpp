#include "soft/roce/udp/acceptor.hpp"

#include "soft/roce/udp/transport.hpp"

namespace ndverbs::soft::roce {

UdpAcceptor::~UdpAcceptor() { transport_.remove_acceptor(*this); }

HRESULT UdpAcceptor::bind(const os::SocketAddress& address) {
  if (const HRESULT failure = transport_.open_endpoints(address)) return failure;
  os::SocketAddress bound = address;
  claim_ = transport_.claim_port(PortSpace::kTcp, bound, [this](const os::SocketAddress& wanted) {
    return transport_.find_acceptor(wanted) != nullptr;
  });
  if (!claim_) return spi::kSharingViolation;
  address_ = bound;
  transport_.add_acceptor(*this);
  return spi::kSuccess;
}

}  // namespace ndverbs::soft::roce
