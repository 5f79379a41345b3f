// Protection domains inside one adapter instance, which NetworkDirect lacks.
#pragma once

#include "spi/nd.hpp"

namespace ndverbs::spi {

// Found by QueryInterface on an adapter. Without it, the adapter instance is one protection domain.
struct IProtectionDomains : IUnknown {
  static constexpr GUID kIid{
      0x8E4A17D3, 0x2F6B, 0x4C59, {0x9D, 0x70, 0x3B, 0xA1, 0x5E, 0xC8, 0x24, 0xF6}};

  // Moves a memory region, memory window, queue pair or shared receive queue of this adapter from
  // domain 0 to the domain that the client numbers `domain`. Call it before the object's first use.
  // A key works only with the queues of its own domain.
  virtual HRESULT SetProtectionDomain(IUnknown* object, UINT64 domain) noexcept = 0;
};

}  // namespace ndverbs::spi
