#include "soft/roce/udp/acceptor.hpp"

#include "soft/roce/udp/transport.hpp"

namespace ndverbs::soft::roce {

UdpAcceptor::~UdpAcceptor() { transport_.remove_acceptor(*this); }

HRESULT UdpAcceptor::bind(const os::SocketAddress& address) {
  if (const HRESULT failure = open_endpoints(address)) return failure;
  if (address.port() != 0 && transport_.find_acceptor(address) != nullptr) {
    return spi::kSharingViolation;
  }
  address_ = address.port() != 0 ? address : address.with_port(transport_.free_port());
  transport_.add_acceptor(*this);
  return spi::kSuccess;
}

// A wildcard covers the addresses that exist now, and succeeds if any of them can be opened.
HRESULT UdpAcceptor::open_endpoints(const os::SocketAddress& address) {
  UdpEndpoint* endpoint = nullptr;
  if (!address.is_wildcard()) return transport_.open_endpoint(address, endpoint);
  HRESULT status = spi::kInvalidAddress;
  for (const os::LocalAddress& local : os::local_addresses()) {
    if (local.address.family() != address.family()) continue;
    const HRESULT outcome = transport_.open_endpoint(local.address, endpoint);
    if (status != spi::kSuccess) status = outcome;
  }
  return status;
}

}  // namespace ndverbs::soft::roce
