#include "soft/roce/udp/endpoint.hpp"

#include <algorithm>
#include <thread>

#include "base/roce_mtu.hpp"
#include "soft/roce/udp/transport.hpp"

namespace ndverbs::soft::roce {
namespace {

// How often a process with a relay socket looks whether the holder has gone.
constexpr Duration kTakeoverInterval = std::chrono::milliseconds(20);
constexpr unsigned kSilentTakeoverFailures = 50;
// How long an opening waits for another process to finish its bind, and for the system to close the
// socket of a holder whose locks it has already released.
constexpr Duration kOthersBindWait = std::chrono::seconds(2);
constexpr Duration kDeadHolderWait = std::chrono::milliseconds(300);

bool is_port_conflict(os::SocketError error) {
  return error == os::SocketError::kAddressInUse || error == os::SocketError::kForbidden;
}

}  // namespace

UdpEndpoint::UdpEndpoint(UdpTransport& transport, const os::LocalAddress& local,
                         std::list<UdpEndpoint>& others)
    : transport_(transport),
      others_(others),
      address_(local.address.with_port(kUdpPort)),
      mtu_(base::roce_mtu_within(local.mtu)),
      takeover_timer_(transport.stack().reactor(), [this] { take_over(); }) {}

HRESULT UdpEndpoint::open() {
  // The raw socket comes first, so that a bind that is of no use brings up no firewall's prompt.
  if (const HRESULT failure = open_raw_socket()) return failure;
  if (const HRESULT failure = hold_or_join()) return failure;
  sender_ = held_ ? &held_->socket : &relay_->socket;
  source_ = held_ ? address_ : address_.with_port(sender_->local_address().port());
  if (transport_.processes().publish(source_) || held_) return spi::kSuccess;
  base::warn("RoCE cannot share UDP port {}: this process uses too many addresses", address_);
  return spi::kInsufficientResources;
}

HRESULT UdpEndpoint::hold_or_join() {
  const ProcessTable& processes = transport_.processes();
  for (const Time began = Clock::now();;) {
    const Duration waited = Clock::now() - began;
    os::SocketError error = os::SocketError::kNone;
    const HRESULT status = hold(error);
    if (error == os::SocketError::kWouldBlock) {
      if (processes.has_holder(address_)) return join();
      if (waited > kOthersBindWait) break;
    } else if (!is_port_conflict(error)) {
      return status;
    } else if (waited > kDeadHolderWait || !processes.has_been_used(address_)) {
      break;
    }
    std::this_thread::sleep_for(std::chrono::milliseconds(1));
  }
  explain_port_conflict();
  return spi::kSharingViolation;
}

HRESULT UdpEndpoint::hold(os::SocketError& error) {
  auto claim = transport_.processes().claim_address(address_);
  if (!claim) {
    error = os::SocketError::kWouldBlock;
    return spi::kSharingViolation;
  }
  std::vector<os::UdpSocket*> beside;
  for (UdpEndpoint& other : others_) {
    if (other.held_ && other.address_.is_loopback() != address_.is_loopback()) {
      beside.push_back(&other.held_->socket);
    }
  }
  const HRESULT status = guarded([&] {
    error = held_.emplace(*this).socket.open_at(address_, beside);
    if (error != os::SocketError::kNone) return status_of(error);
    return held_->start_reading() ? spi::kSuccess : spi::kInsufficientResources;
  });
  if (status != spi::kSuccess) {
    held_.reset();
    return status;
  }
  address_claim_ = std::move(*claim);
  holder_claim_ = transport_.processes().announce_holder(address_);
  return spi::kSuccess;
}

HRESULT UdpEndpoint::join() {
  const os::SocketError error = relay_.emplace(*this).socket.open_at(address_.with_port(0));
  if (error != os::SocketError::kNone) return status_of(error);
  takeover_timer_.set(Clock::now() + kTakeoverInterval);
  return relay_->start_reading() ? spi::kSuccess : spi::kInsufficientResources;
}

void UdpEndpoint::take_over() noexcept {
  os::SocketError error = os::SocketError::kNone;
  if (guarded([&] { return hold(error); }) == spi::kSuccess) return;
  takeover_timer_.set(Clock::now() + kTakeoverInterval);
  if (is_port_conflict(error) && ++failed_takeovers_ == kSilentTakeoverFailures) {
    explain_port_conflict();
  }
}

HRESULT UdpEndpoint::open_raw_socket() {
  const bool raw = transport_.stack().settings().roce_raw_socket.value_or(
      !os::UdpSocket::identification_is_known());
  if (!raw || address_.family() != AF_INET) return spi::kSuccess;
  const os::SocketError failure = raw_socket_.open_raw();
  if (failure == os::SocketError::kNone) return spi::kSuccess;
  base::warn(
      "RoCE over IPv4 needs a raw socket here, since its checksum covers a field that a UDP "
      "socket hides. Run as an administrator, or set NDVERBS_SOFT=iwarp");
  return failure == os::SocketError::kForbidden ? spi::kNotSupported : status_of(failure);
}

void UdpEndpoint::explain_port_conflict() const {
  if (const std::string& failure = transport_.processes().failure(); !failure.empty()) {
    base::warn(
        "RoCE needs UDP port {}, which is taken, and this process cannot share it: {}. Give it a "
        "local address of its own, such as 127.0.0.2, or set NDVERBS_SOFT=iwarp",
        address_, failure);
  } else if (os::UdpSocket::binds_whole_interface() && !others_.empty() && !relay_) {
    base::warn(
        "RoCE cannot have UDP port {}. Wine allows it on only one IPv4 address of each interface, "
        "and this process has {}. Another process or a RoCE driver may also hold it",
        address_, others_.back().address_);
  } else {
    base::warn(
        "RoCE needs UDP port {}, which another user, another kind of program or a RoCE driver "
        "holds. Only one user's processes share it. Give this process a local address of its own, "
        "such as 127.0.0.2, or set NDVERBS_SOFT=iwarp",
        address_);
  }
}

IcrcPseudoHeader UdpEndpoint::pseudo_header_to(const os::SocketAddress& peer,
                                               std::uint8_t traffic_class,
                                               std::optional<std::uint32_t> flow) const {
  constexpr std::uint32_t kDynamicPorts = 0xc000;
  const bool varies = flow && framing() == Framing::kRawIpv4;
  return {varies ? source_.with_port(static_cast<std::uint16_t>(*flow | kDynamicPorts)) : source_,
          peer.with_port(kUdpPort), traffic_class};
}

Framing UdpEndpoint::framing() const {
  if (raw_socket_.handle() != os::kNoSocket) return Framing::kRawIpv4;
  const bool segments = sender_->segments() && transport_.stack().settings().roce_segmentation;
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
  sender_->set_traffic_class(peer.family(), batch.pseudo_header().traffic_class());
  return sender_->send(peer.with_port(kUdpPort), batch.bursts());
}

os::SocketError UdpEndpoint::forward(std::uint16_t relay_port, Bytes datagram) {
  const os::Burst burst{datagram, datagram.size()};
  return held_->socket.send(address_.with_port(relay_port), {&burst, 1});
}

UdpEndpoint::Port::Port(UdpEndpoint& endpoint)
    : endpoint_(endpoint), watch_timer_(endpoint.transport_.stack().reactor(), [this] {
        if (!os::Poller::set_interest(*watch_, os::kReadable)) watch_again_soon();
      }) {}

UdpEndpoint::Port::~Port() { endpoint_.transport_.stack().reactor().forget_active(*this); }

bool UdpEndpoint::Port::start_reading() {
  watch_ = endpoint_.transport_.stack().reactor().watch(socket.handle(), *this);
  return os::Poller::set_interest(*watch_, os::kReadable);
}

void UdpEndpoint::Port::watch_again_soon() {
  watch_timer_.set(std::min(watch_timer_.when(), Clock::now() + std::chrono::milliseconds(10)));
}

void UdpEndpoint::Port::on_ready(os::SocketEvents events) noexcept {
  UdpTransport& transport = endpoint_.transport_;
  // kHungUp may mean that the system could not go on watching the socket.
  const bool hung_up = (events & os::kHungUp) != 0;
  if (hung_up) watch_again_soon();
  constexpr int kReadsPerTurn = 16;
  for (int reads = 0; reads < kReadsPerTurn; ++reads) {
    const std::span<os::ReceivedBurst> bursts =
        socket.receive(transport.receive_storage(), transport.received_bursts());
    if (!bursts.empty()) {
      transport.stack().reactor().note_active(*this, *watch_);
      if (endpoint_.relay_ && this == &*endpoint_.relay_) {
        transport.take_forwarded(endpoint_, bursts);
      } else {
        transport.take(endpoint_, bursts);
      }
    }
    // ICMP errors are reported only after all the packets that arrived before them.
    if (bursts.size() < transport.received_bursts().size() && !report_icmp_errors(hung_up)) {
      endpoint_.report_empty_socket();
      return;
    }
  }
}

// False if there was no error to report.
bool UdpEndpoint::Port::report_icmp_errors(bool hung_up) noexcept {
  bool any = false;
  for (; const auto failure = socket.take_icmp_error(hung_up); any = true) {
    endpoint_.transport_.on_icmp_error(endpoint_, *failure);
  }
  return any;
}

}  // namespace ndverbs::soft::roce
