// NetworkDirect's status values. kTimeout and kPending are not negative, and kBufferOverflow is,
// so compare with kSuccess and never test the sign.
#pragma once

#include <span>
#include <string>

#include "os/platform.hpp"

namespace ndverbs::spi {

constexpr HRESULT status_value(std::uint32_t bits) noexcept { return static_cast<HRESULT>(bits); }

inline constexpr HRESULT kSuccess = status_value(0x00000000);
inline constexpr HRESULT kTimeout = status_value(0x00000102);
inline constexpr HRESULT kPending = status_value(0x00000103);
inline constexpr HRESULT kBufferOverflow = status_value(0x80000005);
inline constexpr HRESULT kDeviceBusy = status_value(0x80000011);
inline constexpr HRESULT kNoMoreEntries = status_value(0x8000001A);
inline constexpr HRESULT kUnsuccessful = status_value(0xC0000001);
inline constexpr HRESULT kAccessViolation = status_value(0xC0000005);
inline constexpr HRESULT kInvalidHandle = status_value(0xC0000008);
inline constexpr HRESULT kInvalidDeviceRequest = status_value(0xC0000010);
inline constexpr HRESULT kInvalidParameter = status_value(0xC000000D);
inline constexpr HRESULT kNoMemory = status_value(0xC0000017);
inline constexpr HRESULT kInvalidParameterMix = status_value(0xC0000030);
inline constexpr HRESULT kDataOverrun = status_value(0xC000003C);
inline constexpr HRESULT kSharingViolation = status_value(0xC0000043);
inline constexpr HRESULT kInsufficientResources = status_value(0xC000009A);
inline constexpr HRESULT kDeviceNotReady = status_value(0xC00000A3);
inline constexpr HRESULT kIoTimeout = status_value(0xC00000B5);
inline constexpr HRESULT kNotSupported = status_value(0xC00000BB);
inline constexpr HRESULT kInternalError = status_value(0xC00000E5);
inline constexpr HRESULT kInvalidParameter1 = status_value(0xC00000EF);
inline constexpr HRESULT kInvalidParameter2 = status_value(0xC00000F0);
inline constexpr HRESULT kInvalidParameter3 = status_value(0xC00000F1);
inline constexpr HRESULT kInvalidParameter4 = status_value(0xC00000F2);
inline constexpr HRESULT kInvalidParameter5 = status_value(0xC00000F3);
inline constexpr HRESULT kInvalidParameter6 = status_value(0xC00000F4);
inline constexpr HRESULT kInvalidParameter7 = status_value(0xC00000F5);
inline constexpr HRESULT kInvalidParameter8 = status_value(0xC00000F6);
inline constexpr HRESULT kInvalidParameter9 = status_value(0xC00000F7);
inline constexpr HRESULT kInvalidParameter10 = status_value(0xC00000F8);
inline constexpr HRESULT kCanceled = status_value(0xC0000120);
inline constexpr HRESULT kRemoteError = status_value(0xC000013D);
inline constexpr HRESULT kInvalidAddress = status_value(0xC0000141);
inline constexpr HRESULT kInvalidDeviceState = status_value(0xC0000184);
inline constexpr HRESULT kInvalidBufferSize = status_value(0xC0000206);
inline constexpr HRESULT kTooManyAddresses = status_value(0xC0000209);
inline constexpr HRESULT kAddressAlreadyExists = status_value(0xC000020A);
inline constexpr HRESULT kConnectionRefused = status_value(0xC0000236);
inline constexpr HRESULT kConnectionInvalid = status_value(0xC000023A);
inline constexpr HRESULT kConnectionActive = status_value(0xC000023B);
inline constexpr HRESULT kNetworkUnreachable = status_value(0xC000023C);
inline constexpr HRESULT kHostUnreachable = status_value(0xC000023D);
inline constexpr HRESULT kConnectionAborted = status_value(0xC0000241);
inline constexpr HRESULT kDeviceRemoved = status_value(0xC00002B6);

// Values that providers return though NetworkDirect has no name for them.
inline constexpr HRESULT kBufferTooSmall = status_value(0xC0000023);
inline constexpr HRESULT kDataError = status_value(0xC000003E);
inline constexpr HRESULT kBadNetworkName = status_value(0xC00000CC);
inline constexpr HRESULT kConnectionDisconnected = status_value(0xC000020C);
inline constexpr HRESULT kAddressAlreadyAssociated = status_value(0xC0000238);
inline constexpr HRESULT kAddressNotAssociated = status_value(0xC0000239);
inline constexpr HRESULT kRequestAborted = status_value(0xC0000240);
inline constexpr HRESULT kNotImplemented = status_value(0x80004001);
inline constexpr HRESULT kUnexpected = status_value(0x8000FFFF);
inline constexpr HRESULT kNoInterface = status_value(0x80004002);
inline constexpr HRESULT kOutOfMemory = status_value(0x8007000E);
inline constexpr HRESULT kInvalidArgument = status_value(0x80070057);
inline constexpr HRESULT kNoAggregation = status_value(0x80040110);

struct NamedStatus {
  HRESULT status;
  const char* name;  // As Microsoft spells it.
};

std::span<const NamedStatus> named_statuses() noexcept;

// Null for a value that has no name.
const char* status_name(HRESULT status) noexcept;

// The name, or the value in hexadecimal.
std::string status_text(HRESULT status);

}  // namespace ndverbs::spi
