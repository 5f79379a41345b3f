#include "os/udp_socket.hpp"

#include <mswsock.h>

#include <array>

#include "os/windows/socket_options.hpp"

namespace ndverbs::os {
namespace {

// UDP_COALESCED_INFO, which gives the size of each datagram in a coalesced receive.
constexpr int kCoalescedInfo = 3;

// A control message whose value is a byte or a little-endian int.
struct Control {
  WSACMSGHDR header;
  std::uint32_t value;
};

bool runs_under_wine() noexcept {
  return GetProcAddress(GetModuleHandleW(L"ntdll.dll"), "wine_get_version") != nullptr;
}

// Every UDP socket of ours has the same Winsock provider, so the first one's answer serves for all.
LPFN_WSARECVMSG receive_message_function(SocketHandle socket) noexcept {
  static const LPFN_WSARECVMSG function = [socket] {
    GUID id = WSAID_WSARECVMSG;
    LPFN_WSARECVMSG found = nullptr;
    DWORD size = 0;
    WSAIoctl(socket, SIO_GET_EXTENSION_FUNCTION_POINTER, &id, sizeof id, static_cast<void*>(&found),
             sizeof found, &size, nullptr, nullptr);
    return found;
  }();
  return function;
}

}  // namespace

// Windows is believed to number datagrams from a counter, and has no option to stop that. Under
// Wine the socket is Linux's.
bool UdpSocket::identification_is_known() noexcept { return runs_under_wine(); }

bool UdpSocket::binds_whole_interface() noexcept { return runs_under_wine(); }

int UdpSocket::receive_buffer_bytes() const noexcept { return option(SOL_SOCKET, SO_RCVBUF); }

void UdpSocket::configure(int family) noexcept {
  constexpr int kDontFragment = 14;         // IP_DONTFRAGMENT and IPV6_DONTFRAG
  constexpr int kReceiveTrafficClass = 40;  // IP_RECVTOS and IPV6_RECVTCLASS
  // Wine keeps other sockets out anyway, and this option would stop open_at() sharing the port.
  if (!binds_whole_interface()) set_option(SOL_SOCKET, SO_EXCLUSIVEADDRUSE, 1);
  const int level = family == AF_INET ? IPPROTO_IP : IPPROTO_IPV6;
  set_option(level, kDontFragment, 1);
  set_option(level, kReceiveTrafficClass, 1);
  // A system without receive offload (URO) refuses this, and gives one datagram for each call.
  set_option(IPPROTO_UDP, kUdpCoalescedSize, static_cast<int>(kMaxBurstBytes));
}

SocketError UdpSocket::send(const SocketAddress& to, std::span<const Burst> bursts) noexcept {
  for (const Burst& burst : bursts) {
    if (sendto(handle(), reinterpret_cast<const char*>(burst.bytes.data()),
               static_cast<int>(burst.bytes.size()), 0, to.get(),
               static_cast<int>(to.size())) < 0) {
      return last_socket_error();
    }
  }
  return SocketError::kNone;
}

std::span<ReceivedBurst> UdpSocket::receive(std::byte* storage,
                                            std::span<ReceivedBurst> into) noexcept {
  const LPFN_WSARECVMSG receive_message = receive_message_function(handle());
  std::size_t count = 0;
  for (; receive_message != nullptr && count < into.size(); ++count) {
    std::byte* const slot = storage + count * kReceiveSlotBytes;
    sockaddr_in6 sender{};
    std::array<Control, 2> controls{};
    WSABUF buffer{kReceiveSlotBytes, reinterpret_cast<char*>(slot)};
    WSAMSG message{reinterpret_cast<sockaddr*>(&sender),
                   sizeof sender,
                   &buffer,
                   1,
                   {sizeof controls, reinterpret_cast<char*>(controls.data())},
                   0};
    DWORD length = 0;
    const bool failed = receive_message(handle(), &message, &length, nullptr, nullptr) != 0;
    const auto from = SocketAddress::from(&sender, sizeof sender);
    if (failed) {
      if (from && last_socket_error() == SocketError::kReset)
        icmp_error_ = {*from, SocketError::kRefused};
      break;
    }
    into[count] = {{{slot, length}, length}, from.value_or(SocketAddress())};
    for (const auto& [header, value] : controls) {
      if (header.cmsg_len == 0) break;
      if (header.cmsg_level != IPPROTO_UDP) {
        into[count].congestion_experienced = (value & kEcnBits) == kEcnBits;
      } else if (header.cmsg_type == kCoalescedInfo && value != 0) {
        into[count].segment = value;
      }
    }
  }
  return into.first(count);
}

std::optional<IcmpError> UdpSocket::take_icmp_error(bool /*hung_up*/) noexcept {
  return std::exchange(icmp_error_, std::nullopt);
}

}  // namespace ndverbs::os
