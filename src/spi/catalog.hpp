// How a NetworkDirect provider is marked in the Winsock catalog.
#pragma once

#include "os/catalog.hpp"
#include "spi/types.hpp"

namespace ndverbs::spi {

// Guaranteed delivery and order, message oriented, connect data.
inline constexpr std::uint32_t kCatalogServiceFlags = 0x8E;
inline constexpr std::uint32_t kCatalogHidden = 0x4;
inline constexpr std::uint32_t kCatalogNetworkDirect = 0x10;
inline constexpr int kCatalogSocketType = -1;

inline os::CatalogEntry catalog_entry(const GUID& provider_id, std::string name, int family) {
  return {
      provider_id, std::move(name), kCatalogServiceFlags, kCatalogHidden | kCatalogNetworkDirect,
      kVersion2,   family,          kCatalogSocketType};
}

// Whether the entry is for any version of NetworkDirect. Microsoft's library applies the same test.
inline bool is_network_direct(const os::CatalogEntry& entry) noexcept {
  const std::uint32_t marks =
      entry.version == kVersion1 ? kCatalogHidden : kCatalogHidden | kCatalogNetworkDirect;
  return (entry.service_flags & kCatalogServiceFlags) == kCatalogServiceFlags &&
         (entry.provider_flags & marks) == marks &&
         (entry.address_family == AF_INET || entry.address_family == AF_INET6) &&
         entry.socket_type == kCatalogSocketType && entry.protocol == 0 &&
         entry.protocol_max_offset == 0;
}

}  // namespace ndverbs::spi
