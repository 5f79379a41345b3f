#include "os/address.hpp"

#include <algorithm>
#include <array>
#include <cstdlib>
#include <cstring>
#include <memory>

#include "os/names.hpp"

namespace ndverbs::os {

std::optional<SocketAddress> SocketAddress::from(const void* address, std::size_t length) noexcept {
  if (address == nullptr || length < sizeof(sockaddr_in)) return std::nullopt;
  SocketAddress result;
  std::memcpy(&result.storage_, address, offsetof(sockaddr_in, sin_zero));
  if (result.family() == AF_INET) return result;
  if (result.family() != AF_INET6 || length < sizeof(sockaddr_in6)) return std::nullopt;
  std::memcpy(&result.storage_, address, sizeof(sockaddr_in6));
  if (!IN6_IS_ADDR_V4MAPPED(&result.storage_.sin6_addr)) return result;

  sockaddr_in mapped{};
  mapped.sin_family = AF_INET;
  mapped.sin_port = result.storage_.sin6_port;
  std::memcpy(&mapped.sin_addr, result.host_bytes().last(4).data(), 4);
  return from(&mapped, sizeof mapped);
}

SocketAddress SocketAddress::wildcard(int family) noexcept {
  SocketAddress result;
  result.storage_.sin6_family = static_cast<std::uint16_t>(family);
  return result;
}

SocketAddress SocketAddress::as_destination() const noexcept {
  SocketAddress result = *this;
  if (empty() || !is_wildcard()) return result;
  if (family() == AF_INET) {
    const std::uint32_t loopback = htonl(INADDR_LOOPBACK);
    std::memcpy(reinterpret_cast<char*>(&result.storage_) + offsetof(sockaddr_in, sin_addr),
                &loopback, sizeof loopback);
  } else {
    result.storage_.sin6_addr.s6_addr[15] = 1;
  }
  return result;
}

ULONG SocketAddress::size() const noexcept {
  if (empty()) return 0;
  return family() == AF_INET ? sizeof(sockaddr_in) : sizeof(sockaddr_in6);
}

SocketAddress SocketAddress::with_port(std::uint16_t port) const noexcept {
  SocketAddress result = *this;
  result.storage_.sin6_port = htons(port);
  return result;
}

std::span<const std::uint8_t> SocketAddress::host_bytes() const noexcept {
  const auto* bytes = reinterpret_cast<const std::uint8_t*>(&storage_);
  if (family() == AF_INET) return {bytes + offsetof(sockaddr_in, sin_addr), 4};
  return {bytes + offsetof(sockaddr_in6, sin6_addr), 16};
}

bool SocketAddress::is_wildcard() const noexcept {
  return std::ranges::all_of(host_bytes(), [](std::uint8_t byte) { return byte == 0; });
}

bool SocketAddress::is_loopback() const noexcept {
  if (family() == AF_INET) return host_bytes()[0] == 127;
  return IN6_IS_ADDR_LOOPBACK(&storage_.sin6_addr);
}

bool SocketAddress::is_link_local() const noexcept {
  if (family() == AF_INET) return host_bytes()[0] == 169 && host_bytes()[1] == 254;
  return IN6_IS_ADDR_LINKLOCAL(&storage_.sin6_addr);
}

bool SocketAddress::same_host(const SocketAddress& other) const noexcept {
  const auto scope = storage_.sin6_scope_id;
  const auto other_scope = other.storage_.sin6_scope_id;
  return family() == other.family() && std::ranges::equal(host_bytes(), other.host_bytes()) &&
         (scope == other_scope || scope == 0 || other_scope == 0);
}

std::string SocketAddress::host() const {
  if (empty()) return "none";
  start_sockets();
  std::array<char, INET6_ADDRSTRLEN> text{};
  inet_ntop(family(), host_bytes().data(), text.data(), text.size());
  std::string result = text.data();
  if (storage_.sin6_scope_id != 0)
    result.append("%").append(std::to_string(storage_.sin6_scope_id));
  return result;
}

std::string SocketAddress::text() const {
  std::string result = family() == AF_INET6 ? std::string("[").append(host()).append("]") : host();
  return result.append(":").append(std::to_string(port()));
}

std::vector<SocketAddress> resolve(const NameLookup& lookup, std::string& error) {
  // The system would keep only the low 16 bits of a larger number.
  if (lookup.service != nullptr && std::strtoull(lookup.service, nullptr, 10) > UINT16_MAX) {
    error = "a port is a number from 0 to 65535";
    return {};
  }
  start_sockets();
  return look_up_name(
      lookup, (lookup.passive ? AI_PASSIVE : 0) | (lookup.numeric ? AI_NUMERICHOST : 0), error);
}

// Connecting a datagram socket makes the system choose the route, and puts nothing on the wire.
std::optional<SocketAddress> route_source(const SocketAddress& destination) noexcept {
  start_sockets();
  const SocketHandle probe = socket(destination.family(), SOCK_DGRAM, 0);
  if (probe == kNoSocket) return std::nullopt;
  const SocketAddress target = destination.with_port(9);
  sockaddr_storage source{};
  socklen_t length = sizeof source;
  const bool routed = connect(probe, target.get(), static_cast<socklen_t>(target.size())) == 0 &&
                      getsockname(probe, reinterpret_cast<sockaddr*>(&source), &length) == 0;
  close_socket(probe);
  const auto address = routed ? SocketAddress::from(&source, sizeof source) : std::nullopt;
  if (!address) return std::nullopt;
  return address->with_port(0);
}

}  // namespace ndverbs::os
