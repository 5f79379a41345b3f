#include "soft/roce/udp/acceptor.hpp"

#include "soft/roce/udp/transport.hpp"

namespace ndverbs::soft::roce {

UdpAcceptor::~UdpAcceptor() { transport_.remove_acceptor(*this); }

HRESULT UdpAcceptor::bind(const os::SocketAddress& address) {
  if (const HRESULT failure = transport_.open_endpoints(address)) return failure;
  constexpr int kAttempts = 64;
  const bool picks = address.port() == 0;
  for (int attempt = 0; attempt < (picks ? kAttempts : 1); ++attempt) {
    const os::SocketAddress wanted = picks ? address.with_port(transport_.free_port()) : address;
    if (transport_.find_acceptor(wanted) != nullptr) continue;
    claim_ = transport_.processes().claim_port(PortSpace::kTcp, wanted);
    if (!claim_) continue;
    address_ = wanted;
    transport_.add_acceptor(*this);
    return spi::kSuccess;
  }
  return spi::kSharingViolation;
}

}  // namespace ndverbs::soft::roce
