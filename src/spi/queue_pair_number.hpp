// A queue pair's number on the wire, which verbs shows to programs and NetworkDirect hides.
#pragma once

#include "spi/nd.hpp"

namespace ndverbs::spi {

// Found by QueryInterface on a queue pair whose transport has such numbers.
struct IQueuePairNumber : IUnknown {
  static constexpr GUID kIid{
      0xD3A6417B, 0x0C92, 0x4E58, {0x87, 0x1D, 0xF4, 0x3B, 0x69, 0xC0, 0x2E, 0xA5}};

  // The 24-bit QPN, which is never 0, 1 or 0xFFFFFF. It is fixed when the queue pair is created, is
  // unique on the adapter, and is not given out again soon after the queue pair is released.
  virtual UINT32 GetNumber() noexcept = 0;
  // Replaces the context that the queue pair was created with, so that a client can put the number
  // in it. Call it before posting any request.
  virtual void SetContext(void* context) noexcept = 0;
};

}  // namespace ndverbs::spi
