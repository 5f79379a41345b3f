#include "spi/status.hpp"

#include <array>
#include <cstdio>

namespace ndverbs::spi {

std::span<const NamedStatus> named_statuses() noexcept {
  static constexpr NamedStatus kNames[] = {
      {kSuccess, "ND_SUCCESS"},
      {kTimeout, "ND_TIMEOUT"},
      {kPending, "ND_PENDING"},
      {kBufferOverflow, "ND_BUFFER_OVERFLOW"},
      {kDeviceBusy, "ND_DEVICE_BUSY"},
      {kNoMoreEntries, "ND_NO_MORE_ENTRIES"},
      {kUnsuccessful, "ND_UNSUCCESSFUL"},
      {kAccessViolation, "ND_ACCESS_VIOLATION"},
      {kInvalidHandle, "ND_INVALID_HANDLE"},
      {kInvalidDeviceRequest, "ND_INVALID_DEVICE_REQUEST"},
      {kInvalidParameter, "ND_INVALID_PARAMETER"},
      {kNoMemory, "ND_NO_MEMORY"},
      {kInvalidParameterMix, "ND_INVALID_PARAMETER_MIX"},
      {kDataOverrun, "ND_DATA_OVERRUN"},
      {kSharingViolation, "ND_SHARING_VIOLATION"},
      {kInsufficientResources, "ND_INSUFFICIENT_RESOURCES"},
      {kDeviceNotReady, "ND_DEVICE_NOT_READY"},
      {kIoTimeout, "ND_IO_TIMEOUT"},
      {kNotSupported, "ND_NOT_SUPPORTED"},
      {kInternalError, "ND_INTERNAL_ERROR"},
      {kInvalidParameter1, "ND_INVALID_PARAMETER_1"},
      {kInvalidParameter2, "ND_INVALID_PARAMETER_2"},
      {kInvalidParameter3, "ND_INVALID_PARAMETER_3"},
      {kInvalidParameter4, "ND_INVALID_PARAMETER_4"},
      {kInvalidParameter5, "ND_INVALID_PARAMETER_5"},
      {kInvalidParameter6, "ND_INVALID_PARAMETER_6"},
      {kInvalidParameter7, "ND_INVALID_PARAMETER_7"},
      {kInvalidParameter8, "ND_INVALID_PARAMETER_8"},
      {kInvalidParameter9, "ND_INVALID_PARAMETER_9"},
      {kInvalidParameter10, "ND_INVALID_PARAMETER_10"},
      {kCanceled, "ND_CANCELED"},
      {kRemoteError, "ND_REMOTE_ERROR"},
      {kInvalidAddress, "ND_INVALID_ADDRESS"},
      {kInvalidDeviceState, "ND_INVALID_DEVICE_STATE"},
      {kInvalidBufferSize, "ND_INVALID_BUFFER_SIZE"},
      {kTooManyAddresses, "ND_TOO_MANY_ADDRESSES"},
      {kAddressAlreadyExists, "ND_ADDRESS_ALREADY_EXISTS"},
      {kConnectionRefused, "ND_CONNECTION_REFUSED"},
      {kConnectionInvalid, "ND_CONNECTION_INVALID"},
      {kConnectionActive, "ND_CONNECTION_ACTIVE"},
      {kNetworkUnreachable, "ND_NETWORK_UNREACHABLE"},
      {kHostUnreachable, "ND_HOST_UNREACHABLE"},
      {kConnectionAborted, "ND_CONNECTION_ABORTED"},
      {kDeviceRemoved, "ND_DEVICE_REMOVED"},
      {kBufferTooSmall, "STATUS_BUFFER_TOO_SMALL"},
      {kDataError, "STATUS_DATA_ERROR"},
      {kBadNetworkName, "STATUS_BAD_NETWORK_NAME"},
      {kConnectionDisconnected, "STATUS_CONNECTION_DISCONNECTED"},
      {kAddressAlreadyAssociated, "STATUS_ADDRESS_ALREADY_ASSOCIATED"},
      {kAddressNotAssociated, "STATUS_ADDRESS_NOT_ASSOCIATED"},
      {kRequestAborted, "STATUS_REQUEST_ABORTED"},
      {kNotImplemented, "E_NOTIMPL"},
      {kUnexpected, "E_UNEXPECTED"},
      {kNoInterface, "E_NOINTERFACE"},
      {kOutOfMemory, "E_OUTOFMEMORY"},
      {kInvalidArgument, "E_INVALIDARG"},
      {kNoAggregation, "CLASS_E_NOAGGREGATION"},
  };
  return kNames;
}

const char* status_name(HRESULT status) noexcept {
  for (const NamedStatus& entry : named_statuses()) {
    if (entry.status == status) return entry.name;
  }
  return nullptr;
}

std::string status_text(HRESULT status) {
  if (const char* name = status_name(status)) return name;
  std::array<char, 24> text{};
  std::snprintf(text.data(), text.size(), "ND status 0x%08X", static_cast<unsigned>(status));
  return text.data();
}

}  // namespace ndverbs::spi
