#include "soft/iwarp/port_mapping.hpp"

#include <algorithm>
#include <cstring>

namespace ndverbs::soft::iwarp {
namespace {

// The first byte holds the protocol's version, which is 0, the type and the IP version.
constexpr unsigned kMapperTypeShift = 4;
constexpr unsigned kIpVersionMask = 0x0f;
constexpr std::size_t kMappedCallerPortAt = 2;
constexpr std::size_t kListenerPortAt = 4;
constexpr std::size_t kCallerPortAt = 6;
constexpr std::size_t kMapperHandleAt = 8;
constexpr std::size_t kCallerHostAt = 16;
constexpr std::size_t kListenerHostAt = 32;
constexpr std::size_t kMappedCallerHostAt = 48;

std::size_t mapper_message_bytes(MapperMessage::Type type) {
  return type == MapperMessage::Type::kRequest ? MapperMessage::kRequestBytes
                                               : MapperMessage::kOtherBytes;
}

// Empty for an IPv4-mapped IPv6 address, which an answer could not repeat.
std::optional<os::SocketAddress> load_mapper_address(int family, const std::byte* host,
                                                     const std::byte* port) {
  sockaddr_in ipv4{};
  ipv4.sin_family = AF_INET;
  std::memcpy(&ipv4.sin_addr, host, sizeof ipv4.sin_addr);
  sockaddr_in6 ipv6{};
  ipv6.sin6_family = AF_INET6;
  std::memcpy(&ipv6.sin6_addr, host, sizeof ipv6.sin6_addr);
  const auto address = family == AF_INET ? os::SocketAddress::from(&ipv4, sizeof ipv4)
                                         : os::SocketAddress::from(&ipv6, sizeof ipv6);
  if (!address || address->family() != family) return std::nullopt;
  return address->with_port(load_big<std::uint16_t>(port));
}

void store_mapper_address(const os::SocketAddress& address, std::byte* host, std::byte* port) {
  std::ranges::copy(std::as_bytes(address.host_bytes()), host);
  store_big(port, address.port());
}

}  // namespace

std::optional<MapperMessage> MapperMessage::parse(ConstBytes datagram) {
  if (datagram.empty()) return std::nullopt;
  const auto first = std::to_integer<unsigned>(datagram[0]);
  const unsigned ip_version = first & kIpVersionMask;
  const auto type = static_cast<Type>(first >> kMapperTypeShift);
  if (type > Type::kReject || (ip_version != 4 && ip_version != 6) ||
      datagram.size() < mapper_message_bytes(type)) {
    return std::nullopt;
  }
  const int family = ip_version == 4 ? AF_INET : AF_INET6;
  const auto caller =
      load_mapper_address(family, &datagram[kCallerHostAt], &datagram[kCallerPortAt]);
  const auto listener =
      load_mapper_address(family, &datagram[kListenerHostAt], &datagram[kListenerPortAt]);
  if (!caller || !listener) return std::nullopt;
  return MapperMessage{type, load_big<std::uint64_t>(&datagram[kMapperHandleAt]), *caller,
                       *listener};
}

Bytes MapperMessage::encode(Storage& storage) const {
  storage.fill({});
  storage[0] = static_cast<std::byte>(static_cast<unsigned>(type) << kMapperTypeShift |
                                      (listener.family() == AF_INET ? 4U : 6U));
  store_big(&storage[kMapperHandleAt], handle);
  store_mapper_address(caller, &storage[kCallerHostAt], &storage[kCallerPortAt]);
  store_mapper_address(listener, &storage[kListenerHostAt], &storage[kListenerPortAt]);
  if (type == Type::kRequest) {
    store_mapper_address(caller, &storage[kMappedCallerHostAt], &storage[kMappedCallerPortAt]);
  }
  return Bytes(storage).first(mapper_message_bytes(type));
}

// Only a request is answered, once and with fewer bytes, so a forged sender gains nothing.
std::optional<MapperMessage> answer_to(const MapperMessage& message) {
  if (message.type != MapperMessage::Type::kRequest) return std::nullopt;
  MapperMessage answer = message;
  answer.type = MapperMessage::Type::kAccept;
  return answer;
}

MapperTimeouts::Action MapperTimeouts::on_deadline(Time now) {
  if (now >= expires_at_) return Action::kGiveUp;
  if (now < repeat_at_) return Action::kNone;
  interval_ *= 4;
  repeat_at_ = interval_ > kLastInterval ? kNever : now + interval_;
  return Action::kRepeat;
}

void MapperTimeouts::on_connect_failed(Time now) {
  repeat_at_ = std::min(repeat_at_, now + kFirstInterval);
  expires_at_ = now + kAnswerTimeout;
}

}  // namespace ndverbs::soft::iwarp
