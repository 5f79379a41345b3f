// IP addresses: as values, by name, and those of this machine.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "os/platform.hpp"

namespace ndverbs::os {

// An IPv4 or IPv6 address with a port, or none.
class SocketAddress {
 public:
  SocketAddress() = default;

  // Returns nothing unless `length` bytes hold a whole IPv4 or IPv6 socket address. An IPv4-mapped
  // IPv6 address comes back as IPv4.
  static std::optional<SocketAddress> from(const void* address, std::size_t length) noexcept;
  static SocketAddress wildcard(int family) noexcept;
  // Turns the wildcard into loopback. Linux does that for a destination, but Windows does not.
  SocketAddress as_destination() const noexcept;

  const sockaddr* get() const noexcept { return reinterpret_cast<const sockaddr*>(&storage_); }
  ULONG size() const noexcept;
  int family() const noexcept { return storage_.sin6_family; }
  bool empty() const noexcept { return family() == AF_UNSPEC; }

  std::uint16_t port() const noexcept { return ntohs(storage_.sin6_port); }
  SocketAddress with_port(std::uint16_t port) const noexcept;

  // The 4 or 16 bytes of the address, in network order.
  std::span<const std::uint8_t> host_bytes() const noexcept;
  bool is_wildcard() const noexcept;
  bool is_loopback() const noexcept;
  bool is_link_local() const noexcept;

  // Ignores the port, and a scope that only one of the two has.
  bool same_host(const SocketAddress& other) const noexcept;
  bool operator==(const SocketAddress& other) const noexcept {
    return same_host(other) && port() == other.port();
  }

  std::string host() const;  // 192.0.2.1 or 2001:db8::1
  std::string text() const;  // 192.0.2.1:80 or [2001:db8::1]:80

 private:
  // Also holds a sockaddr_in, whose family and port lie at the same offsets.
  sockaddr_in6 storage_{};
};

struct NameLookup {
  const char* node = nullptr;
  const char* service = nullptr;
  int family = AF_UNSPEC;
  bool passive = false;  // With no node, give the wildcard instead of loopback.
  bool numeric = false;
};

// The addresses of a name, best first; or none, with the reason in `error`.
std::vector<SocketAddress> resolve(const NameLookup& lookup, std::string& error);

// The local address, with port 0, that traffic to `destination` leaves from. Sends nothing.
std::optional<SocketAddress> route_source(const SocketAddress& destination) noexcept;

enum class LinkKind { kLoopback, kEthernet, kInfiniBand, kOther };

struct LocalAddress {
  SocketAddress address;
  std::string interface_name;
  LinkKind link = LinkKind::kOther;
  std::uint32_t mtu = 0;
  std::uint64_t bits_per_second = 0;  // 0 when unknown.
  bool has_carrier = true;
};

// Every address of the interfaces that are up, read afresh on each call.
std::vector<LocalAddress> local_addresses();

}  // namespace ndverbs::os
