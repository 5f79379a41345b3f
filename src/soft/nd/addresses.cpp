#include "soft/nd/addresses.hpp"

#include <algorithm>
#include <cstring>
#include <utility>

#include "soft/wire/bytes.hpp"
#include "spi/status.hpp"

namespace ndverbs::soft {
namespace {

constexpr UINT64 kIpv6IdBit = UINT64{1} << 63U;

// An id must lead back to its address in another instance of the provider, so it is derived from
// the address: an IPv4 one whole, an IPv6 one with its scope by the FNV-1a hash.
UINT64 id_from(const os::SocketAddress& address) {
  const ConstBytes host = std::as_bytes(address.host_bytes());
  if (address.family() == AF_INET) return load_big<std::uint32_t>(host.data());
  UINT64 hash = 0xcbf29ce484222325;
  for (const std::byte byte : host) hash = (hash ^ std::to_integer<UINT64>(byte)) * 0x100000001b3;
  return (hash ^ reinterpret_cast<const sockaddr_in6*>(address.get())->sin6_scope_id) | kIpv6IdBit;
}

// The system answers on all of 127.0.0.0/8, though it lists only one address there.
bool is_ipv4_loopback(const os::SocketAddress& address) {
  return address.family() == AF_INET && address.is_loopback();
}

}  // namespace

std::optional<UINT64> adapter_id_of(const os::SocketAddress& address) {
  if (is_ipv4_loopback(address)) return id_from(address);
  for (const os::LocalAddress& local : os::local_addresses()) {
    if (local.address.same_host(address)) return id_from(local.address);
  }
  return std::nullopt;
}

std::optional<os::SocketAddress> address_of_adapter(UINT64 adapter_id) {
  sockaddr_in ipv4{};
  ipv4.sin_family = AF_INET;
  ipv4.sin_addr.s_addr = htonl(static_cast<std::uint32_t>(adapter_id));
  const auto as_ipv4 = os::SocketAddress::from(&ipv4, sizeof ipv4);
  if (is_ipv4_loopback(*as_ipv4) && id_from(*as_ipv4) == adapter_id) return as_ipv4;
  for (const os::LocalAddress& local : os::local_addresses()) {
    if (id_from(local.address) == adapter_id) return local.address;
  }
  return std::nullopt;
}

std::optional<os::SocketAddress> bound_address(const os::SocketAddress& own,
                                               const sockaddr* address, ULONG size) {
  const auto asked = os::SocketAddress::from(address, size);
  if (!asked || !(asked->is_wildcard() || asked->same_host(own))) return std::nullopt;
  return own.with_port(asked->port());
}

HRESULT report_address(const os::SocketAddress& address, sockaddr* buffer, ULONG* size) {
  if (size == nullptr) return spi::kInvalidParameter;
  if (std::exchange(*size, address.size()) < address.size() || buffer == nullptr) {
    return spi::kBufferOverflow;
  }
  std::memcpy(buffer, address.get(), address.size());
  return spi::kSuccess;
}

// Even an empty list needs room: Microsoft's library follows a null list if its probe succeeds.
HRESULT report_addresses(std::span<const os::SocketAddress> addresses, SOCKET_ADDRESS_LIST* list,
                         ULONG* size) {
  if (size == nullptr) return spi::kInvalidParameter;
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
    std::memcpy(place, addresses[i].get(), addresses[i].size());
    const SOCKET_ADDRESS entry{reinterpret_cast<sockaddr*>(place),
                               static_cast<int>(addresses[i].size())};
    std::memcpy(bytes + entries_at + i * sizeof entry, &entry, sizeof entry);
  }
  return spi::kSuccess;
}

}  // namespace ndverbs::soft
