// What NetworkDirect lacks, as optional interfaces. A client must work without them.
#pragma once

#include "spi/nd.hpp"

namespace ndverbs::spi {

enum class Transport : std::uint32_t { kUnknown, kIwarp, kRoce, kInfiniBand };

// The adapter is software.
inline constexpr ULONG kDetailSoftware = 0x1;
// The adapter itself holds back the accepting side's requests for as long as iWARP requires.
inline constexpr ULONG kDetailKeepsFirstSendRule = 0x2;

// Found by QueryInterface on an adapter.
struct IAdapterDetails : IUnknown {
  static constexpr GUID kIid{
      0x6F1D52A4, 0x93C7, 0x4B0E, {0xA8, 0x35, 0x7E, 0x42, 0xD1, 0x09, 0xBC, 0x6A}};

  virtual Transport GetTransport() noexcept = 0;
  virtual ULONG GetDetailFlags() noexcept = 0;
  // Counter `index` of this adapter instance, or kNoMoreEntries past the last. Names are static.
  virtual HRESULT GetCounter(ULONG index, const char** name, UINT64* value) noexcept = 0;
};

}  // namespace ndverbs::spi
