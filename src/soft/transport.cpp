#include "soft/transport.hpp"

#include "base/log.hpp"

namespace ndverbs::soft {

HRESULT status_of(os::SocketError error) {
  switch (error) {
    case os::SocketError::kNone: return spi::kSuccess;
    case os::SocketError::kRefused: return spi::kConnectionRefused;
    case os::SocketError::kTimedOut: return spi::kIoTimeout;
    case os::SocketError::kHostUnreachable: return spi::kHostUnreachable;
    case os::SocketError::kForbidden:  // By a firewall, say. ND has no status for that.
    case os::SocketError::kNetworkUnreachable: return spi::kNetworkUnreachable;
    case os::SocketError::kAddressInUse: return spi::kSharingViolation;
    case os::SocketError::kAddressUnavailable: return spi::kInvalidAddress;
    case os::SocketError::kNoResources: return spi::kInsufficientResources;
    default: return spi::kConnectionAborted;
  }
}

HRESULT explain_forbidden_port(const os::SocketAddress& address) {
  if (!os::kWindows) {
    base::warn("listening on {} needs a privilege. Choose a port from 1024 up", address);
    return spi::kInvalidAddress;
  }
  base::warn(
      "cannot listen on {}: another program holds that port, or Windows has reserved it. "
      "`netsh int ipv4 show excludedportrange tcp` lists the reserved ones",
      address);
  return spi::kSharingViolation;
}

}  // namespace ndverbs::soft
