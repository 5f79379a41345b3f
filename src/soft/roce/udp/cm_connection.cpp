#include "soft/roce/udp/cm_connection.hpp"

#include "soft/roce/udp/transport.hpp"

namespace ndverbs::soft::roce {

// Whatever the program asks, we wait this long for an ACK: 268 ms. The peer may be software too.
constexpr std::uint8_t kMinOwnAckTimeout = 16;
// After this much silence we suspect that the peer's process has ended.
constexpr Duration kSuspectSilence = std::chrono::milliseconds(100);

UdpLink::UdpLink(UdpTransport& transport)
    : transport_(transport),
      traffic_class_(transport.device().settings().roce_traffic_class),
      timer_(transport.device().reactor(), [this] { on_deadline(); }) {
  const Settings& settings = transport.device().settings();
  terms_ = {.peer_first_psn = transport.draw() & kPsnMask,
            .outbound_reads = kMaxReadsInFlight,
            .patience = settings.timeout};
}

Offer UdpLink::take_request(UdpEndpoint& endpoint, ConnectionManager::Id id, const Path& path,
                            Announcement&& peers) {
  endpoint_ = &endpoint;
  began_at_drain_ = endpoint.times_drained();
  id_ = id;
  local_ = path.local;
  peer_ = path.peer;
  terms_.mtu = peers.mtu;
  terms_.peer_retries = peers.retry_count;
  if (peers.traffic_class != 0) traffic_class_ = peers.traffic_class;
  transport_.manager().observe(id, *this);
  return adopt(std::move(peers));
}

// A connector's port only names it to the peer, so it need not be free.
HRESULT UdpLink::bind(const os::SocketAddress& local) {
  local_ = local.port() != 0 ? local : local.with_port(transport_.free_port());
  return local.is_wildcard() ? spi::kSuccess : transport_.open_endpoint(local, endpoint_);
}

HRESULT UdpLink::find_route() {
  const auto source = os::route_source(peer_);
  if (!source || (local_.is_loopback() && !source->same_host(peer_) && !peer_.is_loopback())) {
    return spi::kBadNetworkName;
  }
  return endpoint_ != nullptr ? spi::kSuccess : bind(source->with_port(local_.port()));
}

void UdpLink::connect(const os::SocketAddress& peer, WorkQueues& queues, Offer ours) noexcept {
  peer_ = peer;
  queues_ = &queues;
  queues.reserve(*this);
  const HRESULT status = guarded([&] {
    if (const HRESULT failure = find_route()) return failure;
    terms_.mtu = transport_.device().settings().roce_mtu.value_or(endpoint_->mtu());
    began_at_drain_ = endpoint_->times_drained();
    id_ = transport_.manager().connect({local_, peer_}, announce(std::move(ours)), *this,
                                       Clock::now());
    return spi::kSuccess;
  });
  if (status != spi::kSuccess) end(status, false);
}

void UdpLink::complete() noexcept {
  const HRESULT status = guarded([this] {
    open();
    transport_.manager().complete(id_);
    return spi::kSuccess;
  });
  if (status != spi::kSuccess) end(status, false);
}

void UdpLink::accept(WorkQueues& queues, Offer ours) noexcept {
  queues_ = &queues;
  queues.reserve(*this);
  const HRESULT status = guarded([&] {
    const Announcement reply = announce(std::move(ours));
    open();
    transport_.manager().accept(id_, reply, Clock::now());
    return spi::kSuccess;
  });
  if (status != spi::kSuccess) end(status, false);
}

void UdpLink::reject(ConstBytes private_data) noexcept {
  transport_.manager().reject(id_, private_data);
  end(spi::kConnectionRefused, false);
}

// Each side's read limits are cut to the other's, whichever speaks first.
Announcement UdpLink::announce(Offer&& ours) {
  queue_pair_ = transport_.add_queue_pair(*this);
  terms_.outbound_reads = std::min(terms_.outbound_reads, ours.outbound_reads);
  traffic_class_ = ours.traffic_class.value_or(traffic_class_);
  auto ack_timeout =
      ours.ack_timeout ? ours.ack_timeout : transport_.device().settings().roce_ack_timeout;
  if (ack_timeout) {
    // As an ACK delay, zero would mean the shortest and not none.
    if (*ack_timeout == 0 || *ack_timeout > kMaxAckTimeout) ack_timeout = kMaxAckTimeout;
    terms_.ack_timeout = timeout_of_exponent(std::max(*ack_timeout, kMinOwnAckTimeout));
  }
  return {
      .queue_pair = queue_pair_,
      .first_psn = terms_.peer_first_psn,
      .responder_resources =
          static_cast<std::uint8_t>(std::min(inbound_reads_, ours.inbound_reads)),
      .initiator_depth = static_cast<std::uint8_t>(terms_.outbound_reads),
      .rnr_retry_count = static_cast<std::uint8_t>(queues_->domain().allows_late_receives ? 7 : 0),
      .ack_timeout = ack_timeout.value_or(kDefaultAckTimeout),
      .traffic_class = traffic_class_,
      .mtu = terms_.mtu,
      .private_data = std::move(ours.private_data)};
}

Offer UdpLink::adopt(Announcement&& peers) {
  Offer offer{std::min<std::uint32_t>(peers.initiator_depth, kMaxReadsInFlight),
              std::min<std::uint32_t>(peers.responder_resources, kMaxReadsInFlight),
              std::move(peers.private_data)};
  terms_.peer_queue_pair = peers.queue_pair;
  terms_.first_psn = peers.first_psn;
  terms_.rnr_retries = peers.rnr_retry_count;
  terms_.outbound_reads = std::min(terms_.outbound_reads, offer.outbound_reads);
  inbound_reads_ = offer.inbound_reads;
  return offer;
}

void UdpLink::open() {
  envelope_ = endpoint_->envelope_to(peer_, traffic_class_, queue_pair_);
  connection_ = std::make_unique<Connection>(*queues_, terms_, Clock::now());
  queues_->open(*this);
}

void UdpLink::on_reply(Announcement&& peers) noexcept {
  events_->on_reply(adopt(std::move(peers)));
}

void UdpLink::on_established() noexcept {
  established_ = true;
  connection_->start_sending();
  events_->on_established();
  transmit();
}

void UdpLink::on_closed(HRESULT cause, Offer&& refusal) noexcept {
  if (cause == spi::kIoTimeout) {
    transport_.device().peer_log().write(
        base::LogLevel::kWarn, "no RoCE connection with {}: it did not answer in time", peer_);
  } else if (cause == spi::kInvalidBufferSize) {
    transport_.device().peer_log().write(
        base::LogLevel::kWarn,
        "no RoCE connection with {}: it refuses a RoCE MTU of {}. Lower NDVERBS_SOFT_ROCE_MTU",
        peer_, terms_.mtu);
    cause = spi::kConnectionRefused;
  }
  end(cause == spi::kConnectionDisconnected ? spi::kConnectionAborted : cause, true,
      std::move(refusal));
}

void UdpLink::on_refusal(os::SocketError error) {
  // The refusal may be older than this link, from a peer that has since opened its port again. If
  // the port is still closed, the next packet or repeat will bring another.
  if (id_ == 0 || began_at_drain_ == endpoint_->times_drained()) return;
  if (error != os::SocketError::kRefused) {
    // As in TCP, only a call gives up at once. An open connection may outlast a change of routes.
    if (!connection_ && queues_ != nullptr) end(status_of(error), false);
    return;
  }
  transport_.device().peer_log().write(base::LogLevel::kWarn,
                                       "no RoCE connection with {}: nothing there has UDP port {}",
                                       peer_, kUdpPort);
  if (connection_) connection_->requester().blame_oldest(spi::kIoTimeout);
  end(spi::kConnectionRefused, true);
}

void UdpLink::receive(const Packet& packet, Time now) {
  if (!established_) [[unlikely]]
    transport_.manager().on_first_packet(id_);
  if (connection_) connection_->receive(packet, now);
}

void UdpLink::answer() {
  if (connection_ && connection_->responder().gap().awaits_empty_socket()) [[unlikely]] {
    endpoint_->report_empty_socket_to(queue_pair_);
  }
  transmit();
}

void UdpLink::on_socket_empty() {
  if (!connection_) return;
  connection_->responder().gap().on_socket_empty(Clock::now());
  transmit();
}

void UdpLink::transmit_in(const Envelope& envelope) {
  if (!connection_) return;
  Outbox& outbox = transport_.outbox();
  const Time now = Clock::now();
  do {
    outbox.start(envelope, endpoint_->framing());
    connection_->fill(outbox, now);
    if (endpoint_->send(peer_, outbox) == os::SocketError::kTooLong) [[unlikely]] {
      transport_.device().peer_log().write(
          base::LogLevel::kWarn,
          "ended the connection with {}: the path cannot carry a RoCE MTU of {}. Lower the MTU on "
          "the side that connects, here with NDVERBS_SOFT_ROCE_MTU",
          peer_, terms_.mtu);
      connection_->requester().blame_oldest(spi::kInvalidBufferSize);
      end(spi::kConnectionAborted, true);
      return;
    }
  } while (outbox.full());

  if (connection_->fault() != Fault::kNone) [[unlikely]] {
    end_for_fault();
  } else if (established_ && connection_->deadline() < timer_.when()) {
    // A deadline that moves later is met early and set again, which is cheaper than moving it.
    timer_.set(connection_->deadline());
  }
}

void UdpLink::on_deadline() {
  const Time now = Clock::now();
  if (connection_->is_unanswered(now)) {
    if (const auto seen = transport_.silent_hosts().last_seen_stopped({local_, peer_}, now)) {
      connection_->on_peer_stopped(*seen);
    }
  }
  connection_->on_deadline(now);
  const bool suspect = now > connection_->heard_at() + kSuspectSilence;
  transmit_in(suspect ? endpoint_->envelope_to(peer_, traffic_class_) : envelope_);
}

void UdpLink::end_for_fault() {
  const Fault fault = connection_->fault();
  PeerLog& log = transport_.device().peer_log();
  if (fault == Fault::kNoProgress) {
    log.write(base::LogLevel::kWarn,
              "ended the RoCE connection with {}: {}. If only long messages fail, the path cannot "
              "carry a RoCE MTU of {} (see NDVERBS_SOFT_ROCE_MTU), or this machine's network card "
              "needs NDVERBS_SOFT_ROCE_SEGMENTATION=off",
              peer_, describe(fault), terms_.mtu);
  } else {
    log.write(base::LogLevel::kWarn, "ended the RoCE connection with {}: {}", peer_,
              describe(fault));
  }
  end(spi::kConnectionAborted, true);
}

void UdpLink::release() noexcept {
  events_ = nullptr;
  end(spi::kCanceled, false);
  transport_.retire(place_);
}

void UdpLink::end(HRESULT cause, bool keep_held, Offer refusal) {
  timer_.set(kNever);
  if (connection_) {
    // Ahead of the disconnect request, so that the peer completes all that we have received.
    Outbox& outbox = transport_.outbox();
    outbox.start(envelope_, endpoint_->framing());
    if (established_) outbox.add(connection_->last_word());
    endpoint_->send(peer_, outbox);
    connection_.reset();
    queues_->close(keep_held);
  } else if (queues_ != nullptr) {
    queues_->release();
  }
  queues_ = nullptr;
  transport_.remove_queue_pair(std::exchange(queue_pair_, 0));
  if (id_ != 0) transport_.manager().release(std::exchange(id_, 0), Clock::now());
  if (LinkEvents* const events = std::exchange(events_, nullptr)) {
    events->on_closed(cause, std::move(refusal));
  }
}

}  // namespace ndverbs::soft::roce
