#include "soft/roce/udp_endpoint.hpp"

#include "soft/roce/udp_transport.hpp"

namespace ndverbs::soft::roce {

UdpEndpoint::UdpEndpoint(UdpTransport& transport, const os::LocalAddress& local)
    : transport_(transport),
      address_(local.address.with_port(kUdpPort)),
      watch_timer_(transport.device().reactor(), [this] {
        if (!os::Poller::set_interest(*watch_, os::kReadable)) watch_again_soon();
      }) {
  constexpr std::uint32_t kOverhead = Envelope::kIpv6Bytes + kLongestHeader + kIcrcBytes;
  const std::uint32_t link_mtu = local.mtu != 0 ? local.mtu : 1500;
  while (mtu_ > kSmallestMtu && mtu_ + kOverhead > link_mtu) mtu_ /= 2;
}

UdpEndpoint::~UdpEndpoint() { transport_.device().reactor().forget_active(*this); }

HRESULT UdpEndpoint::open() {
  const os::SocketError error = socket_.open_at(address_);
  if (error == os::SocketError::kAddressInUse || error == os::SocketError::kForbidden) {
    base::warn(
        "RoCE needs UDP port {}, which another process or a RoCE driver holds. Give this process "
        "a local address of its own, such as 127.0.0.2, or set NDVERBS_SOFT=iwarp",
        address_);
    return spi::kSharingViolation;
  }
  if (error != os::SocketError::kNone) return status_of(error);

  const bool raw = transport_.device().settings().roce_raw_socket.value_or(
      !os::UdpSocket::identification_is_known());
  if (raw && address_.family() == AF_INET) {
    if (const os::SocketError refusal = raw_socket_.open_raw(); refusal != os::SocketError::kNone) {
      base::warn(
          "RoCE over IPv4 needs a raw socket here, since its checksum covers a field that a UDP "
          "socket hides. Run as an administrator, use IPv6, or set NDVERBS_SOFT=iwarp");
      return status_of(refusal);
    }
  }
  watch_ = transport_.device().reactor().watch(socket_.handle(), *this);
  return os::Poller::set_interest(*watch_, os::kReadable) ? spi::kSuccess
                                                          : spi::kInsufficientResources;
}

Envelope UdpEndpoint::envelope_to(const os::SocketAddress& peer) const {
  return {address_, peer.with_port(kUdpPort)};
}

Framing UdpEndpoint::framing() const {
  if (raw_socket_.handle() != os::kNoSocket) return Framing::kRawIpv4;
  return socket_.segments() ? Framing::kUdpSegmented : Framing::kUdp;
}

os::SocketError UdpEndpoint::send(const os::SocketAddress& peer, const Outbox& outbox) {
  if (outbox.bursts().empty()) return os::SocketError::kNone;
  os::UdpSocket& socket = framing() == Framing::kRawIpv4 ? raw_socket_ : socket_;
  return socket.send(peer.with_port(kUdpPort), outbox.bursts());
}

void UdpEndpoint::watch_again_soon() {
  watch_timer_.set(std::min(watch_timer_.when(), Clock::now() + std::chrono::milliseconds(10)));
}

void UdpEndpoint::on_ready(os::SocketEvents events) noexcept {
  // It may mean that the system could not go on watching the socket.
  const bool hung_up = (events & os::kHungUp) != 0;
  if (hung_up) watch_again_soon();
  constexpr int kReadsPerTurn = 16;
  for (int reads = 0; reads < kReadsPerTurn; ++reads) {
    const std::span<os::ReceivedBurst> bursts =
        socket_.receive(transport_.receive_storage(), transport_.received_bursts());
    if (!bursts.empty()) {
      transport_.device().reactor().note_active(*this, *watch_);
      transport_.take(*this, bursts);
    }
    // A refusal waits for all that arrived before it.
    if (bursts.size() < transport_.received_bursts().size() && !report_refusals(hung_up)) {
      ++times_drained_;
      return;
    }
  }
}

// False if there was none.
bool UdpEndpoint::report_refusals(bool hung_up) noexcept {
  bool any = false;
  for (; const auto refusal = socket_.take_refusal(hung_up); any = true) {
    transport_.on_refusal(*this, *refusal);
  }
  return any;
}

}  // namespace ndverbs::soft::roce
