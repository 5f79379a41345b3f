#include "core/error.hpp"

namespace ndverbs::core {

int error_number(HRESULT status) noexcept {
  if (status >= spi::kInvalidParameter1 && status <= spi::kInvalidParameter10) return EINVAL;
  switch (status) {
    case spi::kSuccess: return 0;
    case spi::kPending: return EINPROGRESS;
    case spi::kNoMoreEntries: return EAGAIN;
    case spi::kCanceled: return ECANCELED;
    case spi::kDeviceBusy: return EBUSY;
    case spi::kAccessViolation: return EFAULT;
    case spi::kInvalidHandle: return EBADF;
    case spi::kTimeout:
    case spi::kIoTimeout: return ETIMEDOUT;
    case spi::kBufferOverflow:
    case spi::kBufferTooSmall: return EMSGSIZE;
    case spi::kNoMemory:
    case spi::kOutOfMemory:
    case spi::kInsufficientResources: return ENOMEM;
    case spi::kInvalidArgument:
    case spi::kInvalidParameter:
    case spi::kInvalidParameterMix:
    case spi::kInvalidBufferSize:
    case spi::kInvalidDeviceRequest:
    case spi::kInvalidDeviceState:
    case spi::kDataOverrun:
    case spi::kAddressAlreadyAssociated:
    case spi::kAddressNotAssociated: return EINVAL;
    case spi::kNotSupported:
    case spi::kNotImplemented:
    case spi::kNoInterface: return EOPNOTSUPP;
    case spi::kSharingViolation:
    case spi::kAddressAlreadyExists: return EADDRINUSE;
    case spi::kInvalidAddress:
    case spi::kTooManyAddresses: return EADDRNOTAVAIL;
    case spi::kConnectionRefused: return ECONNREFUSED;
    case spi::kConnectionInvalid:
    case spi::kConnectionDisconnected: return ENOTCONN;
    case spi::kConnectionActive: return EISCONN;
    case spi::kConnectionAborted:
    case spi::kRequestAborted: return ECONNABORTED;
    case spi::kNetworkUnreachable: return ENETUNREACH;
    case spi::kHostUnreachable:
    case spi::kBadNetworkName: return EHOSTUNREACH;
    case spi::kDeviceNotReady: return ENETDOWN;
    case spi::kDeviceRemoved: return ENODEV;
    default: return EIO;
  }
}

int connect_error_number(HRESULT status) noexcept {
  const int number = error_number(status);
  // A peer that disconnects before it replies has in effect rejected the request.
  if (number == ECONNABORTED || number == ENOTCONN) return ECONNREFUSED;
  const bool unreachable = number == ENETUNREACH || number == EHOSTUNREACH || number == EIO;
  return unreachable ? ETIMEDOUT : number;
}

void check(HRESULT status, std::string_view action) {
  if (status == spi::kSuccess) return;
  fail(error_number(status), "cannot {}: {}", action, spi::status_text(status));
}

int report_exception() noexcept {
  try {
    throw;
  } catch (const Error& error) {
    if (*error.what() != '\0') base::warn("{}", error.what());
    return error.number();
  } catch (const std::exception& error) {
    // The standard library throws here only when memory, threads or handles run out.
    base::warn("out of resources: {}", error.what());
    return ENOMEM;
  }
}

}  // namespace ndverbs::core
