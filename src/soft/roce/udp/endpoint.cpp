#include "soft/roce/udp/endpoint.hpp"

#include <algorithm>

#include "base/roce_mtu.hpp"
#include "soft/roce/udp/transport.hpp"

namespace ndverbs::soft::roce {

UdpEndpoint::UdpEndpoint(UdpTransport& transport, const os::LocalAddress& local)
    : transport_(transport),
      address_(local.address.with_port(kUdpPort)),
      mtu_(base::roce_mtu_within(local.mtu)),
      watch_timer_(transport.stack().reactor(), [this] {
        if (!os::Poller::set_interest(*watch_, os::kReadable)) watch_again_soon();
      }) {}

UdpEndpoint::~UdpEndpoint() { transport_.stack().reactor().forget_active(*this); }

HRESULT UdpEndpoint::open(std::list<UdpEndpoint>& others) {
  std::vector<os::UdpSocket*> beside;
  for (UdpEndpoint& other : others) {
    if (other.address_.is_loopback() != address_.is_loopback()) beside.push_back(&other.socket_);
  }
  const os::SocketError error = socket_.open_at(address_, beside);
  if (error == os::SocketError::kAddressInUse || error == os::SocketError::kForbidden) {
    explain_port_conflict(others);
    return spi::kSharingViolation;
  }
  if (error != os::SocketError::kNone) return status_of(error);

  const bool raw = transport_.stack().settings().roce_raw_socket.value_or(
      !os::UdpSocket::identification_is_known());
  if (raw && address_.family() == AF_INET) {
    if (const os::SocketError failure = raw_socket_.open_raw(); failure != os::SocketError::kNone) {
      base::warn(
          "RoCE over IPv4 needs a raw socket here, since its checksum covers a field that a UDP "
          "socket hides. Run as an administrator, or set NDVERBS_SOFT=iwarp");
      return failure == os::SocketError::kForbidden ? spi::kNotSupported : status_of(failure);
    }
  }
  watch_ = transport_.stack().reactor().watch(socket_.handle(), *this);
  return os::Poller::set_interest(*watch_, os::kReadable) ? spi::kSuccess
                                                          : spi::kInsufficientResources;
}

void UdpEndpoint::explain_port_conflict(const std::list<UdpEndpoint>& others) const {
  if (os::UdpSocket::binds_whole_interface() && !others.empty()) {
    base::warn(
        "RoCE cannot have UDP port {}. Wine allows it on only one IPv4 address of each interface, "
        "and this process has {}. Another process or a RoCE driver may also hold it",
        address_, others.back().address_);
  } else {
    base::warn(
        "RoCE needs UDP port {}, which another process or a RoCE driver holds. Give this process "
        "a local address of its own, such as 127.0.0.2, or set NDVERBS_SOFT=iwarp",
        address_);
  }
}

IcrcPseudoHeader UdpEndpoint::pseudo_header_to(const os::SocketAddress& peer,
                                               std::uint8_t traffic_class,
                                               std::optional<std::uint32_t> flow) const {
  constexpr std::uint32_t kDynamicPorts = 0xc000;
  const bool varies = flow && framing() == Framing::kRawIpv4;
  return {varies ? address_.with_port(static_cast<std::uint16_t>(*flow | kDynamicPorts)) : address_,
          peer.with_port(kUdpPort), traffic_class};
}

Framing UdpEndpoint::framing() const {
  if (raw_socket_.handle() != os::kNoSocket) return Framing::kRawIpv4;
  const bool segments = socket_.segments() && transport_.stack().settings().roce_segmentation;
  return segments ? Framing::kUdpSegmented : Framing::kUdp;
}

void UdpEndpoint::report_empty_socket_to(std::uint32_t qpn) {
  const auto listed = std::span(awaiting_empty_socket_).first(awaiting_count_);
  if (awaiting_count_ < awaiting_empty_socket_.size() &&
      std::ranges::find(listed, qpn) == listed.end()) {
    awaiting_empty_socket_[awaiting_count_++] = qpn;
  }
}

void UdpEndpoint::report_empty_socket() {
  ++times_drained_;
  while (awaiting_count_ > 0) transport_.on_socket_empty(awaiting_empty_socket_[--awaiting_count_]);
}

os::SocketError UdpEndpoint::send(const os::SocketAddress& peer, const PacketBatch& batch) {
  if (batch.bursts().empty()) return os::SocketError::kNone;
  if (framing() == Framing::kRawIpv4)
    return raw_socket_.send(peer.with_port(kUdpPort), batch.bursts());
  socket_.set_traffic_class(peer.family(), batch.pseudo_header().traffic_class());
  return socket_.send(peer.with_port(kUdpPort), batch.bursts());
}

void UdpEndpoint::watch_again_soon() {
  watch_timer_.set(std::min(watch_timer_.when(), Clock::now() + std::chrono::milliseconds(10)));
}

void UdpEndpoint::on_ready(os::SocketEvents events) noexcept {
  // kHungUp may mean that the system could not go on watching the socket.
  const bool hung_up = (events & os::kHungUp) != 0;
  if (hung_up) watch_again_soon();
  constexpr int kReadsPerTurn = 16;
  for (int reads = 0; reads < kReadsPerTurn; ++reads) {
    const std::span<os::ReceivedBurst> bursts =
        socket_.receive(transport_.receive_storage(), transport_.received_bursts());
    if (!bursts.empty()) {
      transport_.stack().reactor().note_active(*this, *watch_);
      transport_.take(*this, bursts);
    }
    // ICMP errors are reported only after all the packets that arrived before them.
    if (bursts.size() < transport_.received_bursts().size() && !report_icmp_errors(hung_up)) {
      report_empty_socket();
      return;
    }
  }
}

// False if there was no error to report.
bool UdpEndpoint::report_icmp_errors(bool hung_up) noexcept {
  bool any = false;
  for (; const auto failure = socket_.take_icmp_error(hung_up); any = true) {
    transport_.on_icmp_error(*this, *failure);
  }
  return any;
}

}  // namespace ndverbs::soft::roce
