#include "os/udp_socket.hpp"

#include <netinet/udp.h>

// After the C library's headers, whose types it needs.
#include <linux/errqueue.h>

#include <array>
#include <cerrno>
#include <cstring>

namespace ndverbs::os {
namespace {

// A control message that holds a Value. cmsghdr ends in a flexible array, so no member can follow.
template <class Value>
struct Control {
  std::size_t length;
  int level;
  int type;
  Value value;
};
static_assert(offsetof(Control<int>, value) == CMSG_LEN(0));

}  // namespace

// Linux numbers the datagrams so on an unconnected socket that forbids fragmentation.
bool UdpSocket::identification_is_known() noexcept { return true; }

bool UdpSocket::binds_whole_interface() noexcept { return false; }

// Linux reports twice what it granted.
int UdpSocket::receive_buffer_bytes() const noexcept { return option(SOL_SOCKET, SO_RCVBUF) / 2; }

void UdpSocket::configure(int family) noexcept {
  set_option(SOL_SOCKET, SO_RCVBUFFORCE, kBufferBytes);  // With CAP_NET_ADMIN, past rmem_max.
  if (family == AF_INET) {
    set_option(IPPROTO_IP, IP_MTU_DISCOVER, IP_PMTUDISC_DO);
    set_option(IPPROTO_IP, IP_RECVERR, 1);
    set_option(IPPROTO_IP, IP_RECVTOS, 1);
  } else {
    set_option(IPPROTO_IPV6, IPV6_MTU_DISCOVER, IPV6_PMTUDISC_DO);
    set_option(IPPROTO_IPV6, IPV6_RECVERR, 1);
    set_option(IPPROTO_IPV6, IPV6_RECVTCLASS, 1);
    set_option(IPPROTO_UDP, UDP_NO_CHECK6_RX, 1);
  }
  segments_ = set_option(IPPROTO_UDP, UDP_SEGMENT, 0) == SocketError::kNone;
  set_option(IPPROTO_UDP, UDP_GRO, 1);
}

SocketError UdpSocket::send(const SocketAddress& to, std::span<const Burst> bursts) noexcept {
  std::array<mmsghdr, kMaxSentBursts> messages;
  std::array<iovec, kMaxSentBursts> vectors;
  std::array<Control<std::uint16_t>, kMaxSentBursts> controls;
  for (std::size_t i = 0; i < bursts.size(); ++i) {
    const Burst& burst = bursts[i];
    vectors[i] = {burst.bytes.data(), burst.bytes.size()};
    controls[i] = {CMSG_LEN(sizeof(std::uint16_t)), IPPROTO_UDP, UDP_SEGMENT,
                   static_cast<std::uint16_t>(burst.segment)};
    messages[i] = {{const_cast<sockaddr*>(to.get()), to.size(), &vectors[i], 1, &controls[i],
                    burst.bytes.size() > burst.segment ? controls[i].length : 0, 0},
                   0};
  }
  // A call also fails, once, to report an ICMP error for an earlier datagram to any host.
  bool failed_before = false;
  for (std::size_t sent = 0; sent < bursts.size();) {
    const int count = sendmmsg(handle(), &messages[sent], bursts.size() - sent, 0);
    if (count > 0) {
      sent += static_cast<std::size_t>(count);
      failed_before = false;
      has_queued_errors_ |=
          sent < bursts.size();  // A failure after the first burst is not returned.
    } else if (!std::exchange(failed_before, true)) {
      has_queued_errors_ = true;
    } else {
      const bool segmented = messages[sent].msg_hdr.msg_controllen != 0;
      if (!segmented || (errno != EIO && errno != EINVAL)) return last_socket_error();
      segments_ = false;
      break;
    }
  }
  return SocketError::kNone;
}

std::span<ReceivedBurst> UdpSocket::receive(std::byte* storage,
                                            std::span<ReceivedBurst> into) noexcept {
  std::array<mmsghdr, kMaxReceivedBursts> messages;
  std::array<iovec, kMaxReceivedBursts> vectors;
  std::array<sockaddr_in6, kMaxReceivedBursts> senders;
  std::array<std::array<Control<int>, 2>, kMaxReceivedBursts> controls;
  for (std::size_t i = 0; i < into.size(); ++i) {
    vectors[i] = {storage + i * kReceiveSlotBytes, kReceiveSlotBytes};
    messages[i] = {
        {&senders[i], sizeof senders[i], &vectors[i], 1, &controls[i], sizeof controls[i], 0}, 0};
  }
  int count = recvmmsg(handle(), messages.data(), into.size(), 0, nullptr);
  // An ICMP error overtakes the datagrams that arrived before it, which may be a peer's last.
  if (count < 0 && errno != EAGAIN) {
    has_queued_errors_ = true;
    count = recvmmsg(handle(), messages.data(), into.size(), 0, nullptr);
  }
  into = into.first(count < 0 ? 0 : static_cast<std::size_t>(count));
  for (std::size_t i = 0; i < into.size(); ++i) {
    into[i].bytes = {storage + i * kReceiveSlotBytes, messages[i].msg_len};
    into[i].segment = messages[i].msg_len;
    into[i].congestion_experienced = false;
    const std::size_t given = messages[i].msg_hdr.msg_controllen / sizeof(Control<int>);
    for (const Control<int>& control : std::span(controls[i]).first(given)) {
      if (control.level == IPPROTO_UDP) {
        into[i].segment = static_cast<std::size_t>(control.value);
      } else {
        // The traffic class is one byte in IPv4, and an int in IPv6.
        const unsigned traffic_class = control.level == IPPROTO_IP
                                           ? *reinterpret_cast<const std::uint8_t*>(&control.value)
                                           : static_cast<unsigned>(control.value);
        into[i].congestion_experienced = (traffic_class & kEcnBits) == kEcnBits;
      }
    }
    into[i].from = SocketAddress::from(&senders[i], sizeof senders[i]).value_or(SocketAddress());
  }
  return into;
}

// The socket polls as hung up while its error queue is not empty. Its watch may be suspended, so a
// failed call also makes us read the queue.
std::optional<IcmpError> UdpSocket::take_icmp_error(bool hung_up) noexcept {
  has_queued_errors_ |= hung_up;
  while (has_queued_errors_) {
    sockaddr_in6 host{};
    // The type of service comes first, if the report has one.
    alignas(cmsghdr) std::array<std::byte, 128> controls{};
    msghdr message{&host, sizeof host, nullptr, 0, controls.data(), controls.size(), 0};
    has_queued_errors_ = recvmsg(handle(), &message, MSG_ERRQUEUE) >= 0;
    sock_extended_err report{};
    for (cmsghdr* control = CMSG_FIRSTHDR(&message); has_queued_errors_ && control != nullptr;
         control = CMSG_NXTHDR(&message, control)) {
      if (control->cmsg_type == IP_RECVERR || control->cmsg_type == IPV6_RECVERR) {
        std::memcpy(&report, CMSG_DATA(control), sizeof report);
      }
    }
    const SocketError error = socket_error(static_cast<int>(report.ee_errno));
    const auto from = SocketAddress::from(&host, sizeof host);
    if (from && (error == SocketError::kRefused || error == SocketError::kHostUnreachable ||
                 error == SocketError::kNetworkUnreachable)) {
      return IcmpError{*from, error};
    }
  }
  return std::exchange(icmp_error_, std::nullopt);
}

}  // namespace ndverbs::os
