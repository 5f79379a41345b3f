// Why a peer rejected a connection, which NetworkDirect does not say.
#pragma once

#include "spi/nd.hpp"

namespace ndverbs::spi {

// Found by QueryInterface on a connector.
struct IRejectReason : IUnknown {
  static constexpr GUID kIid{
      0x51C9E0B7, 0x7A3D, 0x4E86, {0xB2, 0x14, 0xD8, 0x6F, 0x03, 0x9B, 0xA5, 0x4C}};

  // The reason in the InfiniBand REJ message that failed Connect, or 0 if there was none.
  virtual ULONG GetRejectReason() noexcept = 0;
};

}  // namespace ndverbs::spi
