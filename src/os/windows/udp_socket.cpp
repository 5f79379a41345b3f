#include "os/udp_socket.hpp"

namespace ndverbs::os {

// Windows is believed to count, and has no option to stop it. Under Wine the socket is Linux's.
bool UdpSocket::identification_is_known() noexcept {
  return GetProcAddress(GetModuleHandleW(L"ntdll.dll"), "wine_get_version") != nullptr;
}

void UdpSocket::configure(int family) noexcept {
  constexpr int kDontFragment = 14;  // IP_DONTFRAGMENT and IPV6_DONTFRAG
  set_option(SOL_SOCKET, SO_EXCLUSIVEADDRUSE, 1);
  set_option(family == AF_INET ? IPPROTO_IP : IPPROTO_IPV6, kDontFragment, 1);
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
  std::size_t count = 0;
  for (; count < into.size(); ++count) {
    std::byte* const slot = storage + count * kReceiveSlotBytes;
    sockaddr_in6 sender{};
    int sender_size = sizeof sender;
    const int size = recvfrom(handle(), reinterpret_cast<char*>(slot), kReceiveSlotBytes, 0,
                              reinterpret_cast<sockaddr*>(&sender), &sender_size);
    const auto from = SocketAddress::from(&sender, sizeof sender);
    if (size < 0) {
      if (from && last_socket_error() == SocketError::kReset)
        refusal_ = {*from, SocketError::kRefused};
      break;
    }
    const auto length = static_cast<std::size_t>(size);
    into[count] = {{{slot, length}, length}, from.value_or(SocketAddress())};
  }
  return into.first(count);
}

std::optional<Refusal> UdpSocket::take_refusal(bool /*hung_up*/) noexcept {
  return std::exchange(refusal_, std::nullopt);
}

}  // namespace ndverbs::os
