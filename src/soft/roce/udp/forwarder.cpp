#include "soft/roce/udp/forwarder.hpp"

#include <algorithm>
#include <cstring>

#include "soft/roce/udp/endpoint.hpp"

namespace ndverbs::soft::roce {
namespace {

// Precedes each packet in a forwarded datagram. It stays on this machine, so it is in host order.
struct ForwardingHeader {
  sockaddr_in6 from;
  std::uint16_t length;
  std::uint8_t place;
  std::uint8_t congestion_experienced;
};

// The pad count can add three bytes.
constexpr std::size_t kLongestForwarded = kLongestHeader + kLargestMtu + 3 + kIcrcBytes;

}  // namespace

std::optional<Arrival> unwrap_forwarded(Bytes& rest, int family, os::SocketAddress& from) noexcept {
  ForwardingHeader header{};
  if (rest.size() < sizeof header) return std::nullopt;
  std::memcpy(&header, rest.data(), sizeof header);
  const Bytes body = rest.subspan(sizeof header);
  const auto sender = os::SocketAddress::from(&header.from, sizeof header.from);
  if (!sender || sender->family() != family || header.length > body.size()) return std::nullopt;
  from = *sender;
  rest = body.subspan(header.length);
  return Arrival{body.first(header.length), from, header.place, header.congestion_experienced != 0};
}

bool Forwarder::forward(UdpEndpoint& endpoint, const Arrival& arrival, const Packet& packet,
                        Time now) noexcept {
  const std::optional<Slot> slot =
      packet.header.operation == Operation::kMad
          ? owner_of({endpoint.address(), arrival.from}, packet.payload, now)
          : slot_of_qpn(packet.header.qpn);
  const std::uint16_t port = slot ? processes_.relay_port(*slot, endpoint.address(), now) : 0;
  const std::size_t length = arrival.datagram.size();
  if (port == 0 || length > kLongestForwarded) return false;

  ForwardingHeader header{.length = static_cast<std::uint16_t>(length),
                          .place = static_cast<std::uint8_t>(arrival.place),
                          .congestion_experienced = arrival.congestion_experienced};
  std::memcpy(&header.from, arrival.from.get(), arrival.from.size());
  if (port != port_ || !joins_ || size_ + sizeof header + length > os::UdpSocket::kMaxBurstBytes) {
    flush(endpoint);
  }
  port_ = port;
  std::memcpy(&buffer_[size_], &header, sizeof header);
  std::memcpy(&buffer_[size_ + sizeof header], arrival.datagram.data(), arrival.datagram.size());
  size_ += sizeof header + length;
  return true;
}

void Forwarder::send(UdpEndpoint& endpoint) noexcept {
  const Bytes datagram(buffer_.get(), std::exchange(size_, 0));
  // Loopback's MTU has been lowered. The packets count as lost.
  if (endpoint.forward(port_, datagram) == os::SocketError::kTooLong) joins_ = false;
}

std::optional<Slot> Forwarder::owner_of(const Path& hosts, ConstBytes mad, Time now) noexcept try {
  if (mad.size() != kMadBytes) return std::nullopt;
  const auto message = cm::decode(Mad(mad), hosts.peer.family());
  return message ? owner_of(hosts, *message, now) : std::nullopt;
} catch (const std::bad_alloc&) {
  return std::nullopt;
}

std::optional<Slot> Forwarder::owner_of(const Path& hosts, const cm::Message& message,
                                        Time now) noexcept {
  if (message.receiver_id != 0) return slot_of_id(message.receiver_id);
  const os::SocketAddress service = hosts.local.with_port(message.service_port);
  if (message.kind == cm::Kind::kSidrReq) {
    return processes_.port_owner(PortSpace::kUdp, service, now);
  }
  for (const Request& known : requests_) {
    if (known.id == message.sender_id && known.slot != 0 && known.peer.same_host(hosts.peer)) {
      return known.slot;
    }
  }
  if (message.kind != cm::Kind::kReq) return std::nullopt;
  const auto slot = processes_.port_owner(PortSpace::kTcp, service, now);
  if (slot) requests_[request_count_++ % requests_.size()] = {hosts.peer, message.sender_id, *slot};
  return slot;
}

}  // namespace ndverbs::soft::roce
