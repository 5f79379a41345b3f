// A way to tell a bad local buffer from a remote access error. Mellanox's driver gives
// kAccessViolation for both, and programs that were written against it expect that of any adapter.
#pragma once

#include "spi/nd.hpp"

namespace ndverbs::spi {

// Found by QueryInterface on an adapter.
struct IRemoteErrors : IUnknown {
  static constexpr GUID kIid{
      0x51C3A9E7, 0x7B28, 0x4D16, {0xBE, 0x04, 0x6A, 0x9F, 0x23, 0xD5, 0x81, 0x4C}};

  // From now on, on this adapter instance, a Read or Write whose key, range or right the peer
  // denies ends with kRemoteError, as ND's documents say. kAccessViolation is then always local.
  virtual void EnableRemoteErrors() noexcept = 0;
};

}  // namespace ndverbs::spi
