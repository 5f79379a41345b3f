// What NetworkDirect lacks, as optional interfaces. A client must work without them.
#pragma once

#include "spi/nd.hpp"

namespace ndverbs::spi {

enum class Transport : std::uint32_t { kUnknown, kIwarp, kRoce, kInfiniBand };

// The adapter is software.
inline constexpr ULONG kDetailSoftware = 0x1;
// The adapter itself defers the accepting side's requests, as iWARP's first-send rule requires.
inline constexpr ULONG kDetailKeepsFirstSendRule = 0x2;
// Sends and writes take kOpMore.
inline constexpr ULONG kDetailBatchesSends = 0x4;

// More requests follow at once, so this one may wait to be batched with them. It is sent at the
// latest when the queue is full, or its completion queue is found empty or is armed.
inline constexpr ULONG kOpMore = 0x80000000;

// Found by QueryInterface on a provider whose adapters are all software. It adds no method.
struct ISoftwareProvider : IND2Provider {
  static constexpr GUID kIid{
      0x2C8B7E19, 0x5D04, 0x47A6, {0xB3, 0x9F, 0x1A, 0xE6, 0x70, 0x4C, 0xD2, 0x85}};
};

// Found by QueryInterface on an adapter.
struct IAdapterDetails : IUnknown {
  static constexpr GUID kIid{
      0x6F1D52A4, 0x93C7, 0x4B0E, {0xA8, 0x35, 0x7E, 0x42, 0xD1, 0x09, 0xBC, 0x6A}};

  virtual Transport GetTransport() noexcept = 0;
  virtual ULONG GetDetailFlags() noexcept = 0;
  // Counter `index` of this adapter instance, or kNoMoreEntries past the last. Names are static.
  virtual HRESULT GetCounter(ULONG index, const char** name, UINT64* value) noexcept = 0;
};

// The accepting side sends at once, whatever iWARP requires.
inline constexpr ULONG kDisableFirstSendRule = 0x1;
// A message that finds no receive ends the connection.
inline constexpr ULONG kDisableLateReceives = 0x2;

// Found by QueryInterface on a software adapter, by a client that imitates a card.
struct IAdapterControls : IUnknown {
  static constexpr GUID kIid{
      0x2B84E6C1, 0x5D0A, 0x47F3, {0x91, 0x6E, 0xC3, 0x27, 0x8A, 0x4D, 0xF0, 0x15}};

  // Turns off features that cards lack, on this adapter instance. Call it before any other method.
  virtual void DisableFeatures(ULONG flags) noexcept = 0;
};

}  // namespace ndverbs::spi
