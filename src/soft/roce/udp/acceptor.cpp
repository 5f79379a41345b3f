#include "soft/roce/udp/acceptor.hpp"

#include "soft/roce/udp/transport.hpp"

namespace ndverbs::soft::roce {

UdpAcceptor::~UdpAcceptor() { transport_.remove_acceptor(*this); }

HRESULT UdpAcceptor::bind(const os::SocketAddress& address) {
  if (const HRESULT failure = transport_.open_endpoints(address)) return failure;
  if (address.port() != 0 && transport_.find_acceptor(address) != nullptr) {
    return spi::kSharingViolation;
  }
  address_ = address.port() != 0 ? address : address.with_port(transport_.free_port());
  transport_.add_acceptor(*this);
  return spi::kSuccess;
}

}  // namespace ndverbs::soft::roce
