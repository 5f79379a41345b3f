#include "soft/transport.hpp"

namespace ndverbs::soft {

HRESULT status_of(os::SocketError error) {
  switch (error) {
    case os::SocketError::kNone: return spi::kSuccess;
    case os::SocketError::kRefused: return spi::kConnectionRefused;
    case os::SocketError::kTimedOut: return spi::kIoTimeout;
    case os::SocketError::kHostUnreachable: return spi::kHostUnreachable;
    case os::SocketError::kNetworkUnreachable: return spi::kNetworkUnreachable;
    case os::SocketError::kAddressInUse: return spi::kSharingViolation;
    case os::SocketError::kAddressUnavailable: return spi::kInvalidAddress;
    case os::SocketError::kForbidden: return spi::kAccessViolation;
    case os::SocketError::kNoResources: return spi::kInsufficientResources;
    default: return spi::kConnectionAborted;
  }
}

}  // namespace ndverbs::soft
