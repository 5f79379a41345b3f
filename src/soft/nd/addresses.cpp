#include "soft/nd/addresses.hpp"

#include <algorithm>
#include <cstring>
#include <utility>

#include "os/interfaces.hpp"
#include "spi/status.hpp"

namespace ndverbs::soft {

bool is_local(const os::SocketAddress& address) {
  // The system answers on all of 127.0.0.0/8, though it lists only one address there.
  return (address.family() == AF_INET && address.is_loopback()) ||
         std::ranges::any_of(
             os::recent_local_addresses(address),
             [&](const os::LocalAddress& local) { return local.address.same_host(address); });
}

HRESULT report_address(const os::SocketAddress& address, sockaddr* buffer, ULONG* size) {
  if (size == nullptr) return spi::kInvalidParameter;
  if (std::exchange(*size, address.size()) < address.size() || buffer == nullptr) {
    return spi::kBufferTooSmall;  // Mellanox's answer. The documents say kBufferOverflow.
  }
  std::memcpy(buffer, address.get(), address.size());
  return spi::kSuccess;
}

// Even an empty list needs room: Microsoft's library follows a null list if its probe succeeds.
HRESULT report_local_addresses(bool any, SOCKET_ADDRESS_LIST* list, ULONG* size) {
  if (size == nullptr) return spi::kInvalidParameter;
  const auto addresses = any ? os::local_addresses() : std::vector<os::LocalAddress>();
  const std::size_t entries_at = offsetof(SOCKET_ADDRESS_LIST, Address);
  const std::size_t addresses_at =
      entries_at + std::max<std::size_t>(addresses.size(), 1) * sizeof(SOCKET_ADDRESS);
  const auto needed = static_cast<ULONG>(addresses_at + addresses.size() * sizeof(sockaddr_in6));
  if (std::exchange(*size, needed) < needed || list == nullptr) return spi::kBufferOverflow;

  auto* const bytes = reinterpret_cast<std::byte*>(list);
  std::memset(bytes, 0, needed);
  list->iAddressCount = static_cast<int>(addresses.size());
  for (std::size_t i = 0; i < addresses.size(); ++i) {
    std::byte* const place = bytes + addresses_at + i * sizeof(sockaddr_in6);
    const os::SocketAddress& address = addresses[i].address;
    std::memcpy(place, address.get(), address.size());
    const SOCKET_ADDRESS entry{reinterpret_cast<sockaddr*>(place),
                               static_cast<int>(address.size())};
    std::memcpy(bytes + entries_at + i * sizeof entry, &entry, sizeof entry);
  }
  return spi::kSuccess;
}

}  // namespace ndverbs::soft
