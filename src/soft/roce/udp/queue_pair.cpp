#include "soft/roce/udp/queue_pair.hpp"

#include "soft/roce/udp/by_hand.hpp"
#include "soft/roce/udp/transport.hpp"

namespace ndverbs::soft::roce {

// After this much silence we suspect that the peer's process has ended.
constexpr Duration kSuspectSilence = std::chrono::milliseconds(100);

UdpQueuePair::UdpQueuePair(UdpTransport& transport, WorkQueues& queues)
    : transport_(transport),
      queues_(queues),
      timer_(transport.stack().reactor(), [this] { on_deadline(); }),
      qpn_(transport.add_queue_pair(*this)) {}

UdpQueuePair::~UdpQueuePair() {
  by_hand_.reset();
  transport_.remove_queue_pair(qpn_);
}

ManualQueuePair& UdpQueuePair::manual() {
  if (!by_hand_) by_hand_ = std::make_unique<ByHand>(transport_, *this, queues_);
  return *by_hand_;
}

void UdpQueuePair::reserve(Observer& observer) {
  observer_ = &observer;
  queues_.reserve(*this);
}

void UdpQueuePair::open(UdpEndpoint& endpoint, const os::SocketAddress& peer,
                        const QpAttributes& attributes) {
  endpoint_ = &endpoint;
  peer_ = peer;
  pseudo_header_ = endpoint.pseudo_header_to(peer, attributes.traffic_class, qpn_);
  mtu_ = attributes.mtu;
  is_by_hand_ = attributes.is_by_hand;
  rc_ = std::make_unique<RcQueuePair>(queues_, attributes, Clock::now());
  queues_.open(*this);
}

void UdpQueuePair::start_sending() {
  sending_ = true;
  rc_->start_sending();
  transmit();
}

void UdpQueuePair::close(bool keep_unexpected) {
  observer_ = nullptr;
  if (!rc_) {
    queues_.release();
    return;
  }
  timer_.set(kNever);
  // A last ACK goes ahead of any DREQ, so that the peer completes all that we have received.
  PacketBatch& batch = transport_.batch();
  batch.start(pseudo_header_, endpoint_->framing());
  if (std::exchange(sending_, false) || is_by_hand_) batch.add(rc_->final_ack());
  endpoint_->send(peer_, batch);
  rc_.reset();
  queues_.close(keep_unexpected);
}

void UdpQueuePair::close_and_report(HRESULT cause, bool keep_unexpected) {
  Observer& observer = *observer_;
  close(keep_unexpected);
  observer.on_aborted(cause);
}

void UdpQueuePair::receive(const Packet& packet, Time now) {
  if (!sending_) [[unlikely]]
    observer_->on_early_packet();
  if (rc_) rc_->receive(packet, now);
}

void UdpQueuePair::answer() {
  if (rc_ && rc_->responder().gap().awaits_empty_socket()) [[unlikely]] {
    endpoint_->report_empty_socket_to(qpn_);
  }
  transmit();
}

void UdpQueuePair::on_socket_empty() {
  if (!rc_) return;
  rc_->responder().gap().on_socket_empty(Clock::now());
  transmit();
}

void UdpQueuePair::transmit_in(const IcrcPseudoHeader& pseudo_header) {
  if (!rc_) return;
  PacketBatch& batch = transport_.batch();
  const Time now = Clock::now();
  do {
    batch.start(pseudo_header, endpoint_->framing());
    rc_->fill(batch, now);
    if (endpoint_->send(peer_, batch) == os::SocketError::kTooLong) [[unlikely]] {
      transport_.stack().peer_log().write(
          base::LogLevel::kWarn,
          "ended the connection with {}: the path cannot carry a RoCE MTU of {}. Lower the MTU on "
          "the side that connects, here with NDVERBS_SOFT_ROCE_MTU",
          peer_, mtu_);
      rc_->requester().fail_oldest_request(spi::kInvalidBufferSize);
      close_and_report(spi::kConnectionAborted, true);
      return;
    }
  } while (batch.full());

  if (rc_->fault() != Fault::kNone) [[unlikely]] {
    end_for_fault();
  } else if ((sending_ || is_by_hand_) && rc_->deadline() < timer_.when()) {
    // The timer only moves earlier. Letting it fire early is cheaper than moving it each time.
    timer_.set(rc_->deadline());
  }
}

void UdpQueuePair::on_deadline() {
  const Time now = Clock::now();
  if (rc_->is_unanswered(now)) {
    if (const auto seen = observer_->on_unanswered_probe(now)) rc_->on_peer_stopped(*seen);
  }
  rc_->on_deadline(now);
  const bool suspect = now > rc_->heard_at() + kSuspectSilence;
  transmit_in(suspect ? endpoint_->pseudo_header_to(peer_, pseudo_header_.traffic_class())
                      : pseudo_header_);
}

void UdpQueuePair::end_for_fault() {
  const Fault fault = rc_->fault();
  PeerLog& log = transport_.stack().peer_log();
  if (fault == Fault::kNoProgress) {
    log.write(base::LogLevel::kWarn,
              "ended the RoCE connection with {}: {}. If only long messages fail, the path cannot "
              "carry a RoCE MTU of {} (see NDVERBS_SOFT_ROCE_MTU), or this machine's network card "
              "needs NDVERBS_SOFT_ROCE_SEGMENTATION=off",
              peer_, describe(fault), mtu_);
  } else {
    log.write(base::LogLevel::kWarn, "ended the RoCE connection with {}: {}", peer_,
              describe(fault));
  }
  close_and_report(spi::kConnectionAborted, true);
}

}  // namespace ndverbs::soft::roce
