#include "soft/roce/udp/cm_connection.hpp"

#include "soft/roce/udp/transport.hpp"

namespace ndverbs::soft::roce {

// Whatever the program asks, we wait at least 268 ms for an ACK, as the peer may be software too.
constexpr std::uint8_t kMinOwnAckTimeout = 16;
// After this much silence we suspect that the peer's process has ended.
constexpr Duration kSuspectSilence = std::chrono::milliseconds(100);

CmConnection::CmConnection(UdpTransport& transport)
    : transport_(transport),
      traffic_class_(transport.stack().settings().roce_traffic_class),
      timer_(transport.stack().reactor(), [this] { on_deadline(); }) {
  const Settings& settings = transport.stack().settings();
  attributes_ = {.peer_first_psn = transport.random() & kPsnMask,
                 .ord = kMaxReadsInFlight,
                 .timeout = settings.timeout};
}

ConnParams CmConnection::take_request(UdpEndpoint& endpoint, ConnectionManager::Id id,
                                      const Path& path, CmParams&& peers) {
  endpoint_ = &endpoint;
  began_at_drain_ = endpoint.times_drained();
  id_ = id;
  local_ = path.local;
  peer_ = path.peer;
  attributes_.mtu = peers.mtu;
  attributes_.peer_retries = peers.retry_count;
  if (peers.traffic_class != 0) traffic_class_ = peers.traffic_class;
  transport_.manager().observe(id, *this);
  return adopt(std::move(peers));
}

// A connector's port only names it to the peer, so it need not be free.
HRESULT CmConnection::bind(const os::SocketAddress& local) {
  local_ = local.port() != 0 ? local : local.with_port(transport_.free_port());
  return local.is_wildcard() ? spi::kSuccess : transport_.open_endpoint(local, endpoint_);
}

HRESULT CmConnection::find_route() {
  const auto source = os::route_source(peer_);
  if (!source || (local_.is_loopback() && !source->same_host(peer_) && !peer_.is_loopback())) {
    return spi::kBadNetworkName;
  }
  return endpoint_ != nullptr ? spi::kSuccess : bind(source->with_port(local_.port()));
}

void CmConnection::connect(const os::SocketAddress& peer, WorkQueues& queues,
                           ConnParams ours) noexcept {
  peer_ = peer;
  queues_ = &queues;
  queues.reserve(*this);
  const HRESULT status = guarded([&] {
    if (const HRESULT failure = find_route()) return failure;
    attributes_.mtu = transport_.stack().settings().roce_mtu.value_or(endpoint_->mtu());
    began_at_drain_ = endpoint_->times_drained();
    id_ = transport_.manager().connect({local_, peer_}, make_cm_params(std::move(ours)), *this,
                                       Clock::now());
    return spi::kSuccess;
  });
  if (status != spi::kSuccess) tear_down(status, false);
}

void CmConnection::complete() noexcept {
  const HRESULT status = guarded([this] {
    open();
    transport_.manager().complete(id_);
    return spi::kSuccess;
  });
  if (status != spi::kSuccess) tear_down(status, false);
}

void CmConnection::accept(WorkQueues& queues, ConnParams ours) noexcept {
  queues_ = &queues;
  queues.reserve(*this);
  const HRESULT status = guarded([&] {
    const CmParams reply = make_cm_params(std::move(ours));
    open();
    transport_.manager().accept(id_, reply, Clock::now());
    return spi::kSuccess;
  });
  if (status != spi::kSuccess) tear_down(status, false);
}

void CmConnection::reject(ConstBytes private_data) noexcept {
  transport_.manager().reject(id_, private_data);
  tear_down(spi::kConnectionRefused, false);
}

// Each side's IRD and ORD are cut to the other's, whichever speaks first.
CmParams CmConnection::make_cm_params(ConnParams&& ours) {
  qpn_ = transport_.add_queue_pair(*this);
  attributes_.ord = std::min(attributes_.ord, ours.ord);
  traffic_class_ = ours.traffic_class.value_or(traffic_class_);
  auto ack_timeout =
      ours.ack_timeout ? ours.ack_timeout : transport_.stack().settings().roce_ack_timeout;
  if (ack_timeout) {
    // As an ACK delay, zero would mean the shortest and not none.
    if (*ack_timeout == 0 || *ack_timeout > kMaxAckTimeout) ack_timeout = kMaxAckTimeout;
    attributes_.ack_timeout = timeout_of_exponent(std::max(*ack_timeout, kMinOwnAckTimeout));
  }
  return {.qpn = qpn_,
          .first_psn = attributes_.peer_first_psn,
          .responder_resources = static_cast<std::uint8_t>(std::min(ird_, ours.ird)),
          .initiator_depth = static_cast<std::uint8_t>(attributes_.ord),
          .rnr_retry_count =
              static_cast<std::uint8_t>(queues_->adapter_state().allows_late_receives ? 7 : 0),
          .ack_timeout = ack_timeout.value_or(kDefaultAckTimeout),
          .traffic_class = traffic_class_,
          .mtu = attributes_.mtu,
          .private_data = std::move(ours.private_data)};
}

ConnParams CmConnection::adopt(CmParams&& peers) {
  ConnParams peer_params{std::min<std::uint32_t>(peers.initiator_depth, kMaxReadsInFlight),
                         std::min<std::uint32_t>(peers.responder_resources, kMaxReadsInFlight),
                         std::move(peers.private_data)};
  attributes_.peer_qpn = peers.qpn;
  attributes_.first_psn = peers.first_psn;
  attributes_.rnr_retries = peers.rnr_retry_count;
  attributes_.ord = std::min(attributes_.ord, peer_params.ord);
  ird_ = peer_params.ird;
  return peer_params;
}

void CmConnection::open() {
  pseudo_header_ = endpoint_->pseudo_header_to(peer_, traffic_class_, qpn_);
  queue_pair_ = std::make_unique<RcQueuePair>(*queues_, attributes_, Clock::now());
  queues_->open(*this);
}

void CmConnection::on_reply(CmParams&& peers) noexcept {
  events_->on_reply(adopt(std::move(peers)));
}

void CmConnection::on_established() noexcept {
  established_ = true;
  queue_pair_->start_sending();
  events_->on_established();
  transmit();
}

void CmConnection::on_closed(HRESULT cause, ConnParams&& rejection) noexcept {
  if (cause == spi::kIoTimeout) {
    transport_.stack().peer_log().write(
        base::LogLevel::kWarn, "no RoCE connection with {}: it did not answer in time", peer_);
  } else if (cause == spi::kInvalidBufferSize) {
    transport_.stack().peer_log().write(
        base::LogLevel::kWarn,
        "no RoCE connection with {}: it rejects a RoCE MTU of {}. Lower NDVERBS_SOFT_ROCE_MTU",
        peer_, attributes_.mtu);
    cause = spi::kConnectionRefused;
  }
  tear_down(cause == spi::kConnectionDisconnected ? spi::kConnectionAborted : cause, true,
            std::move(rejection));
}

void CmConnection::on_icmp_error(os::SocketError error) {
  // The ICMP error may be older than this connection, from a peer that has since opened its port
  // again. If the port is still closed, the next packet or repeat will bring another.
  if (id_ == 0 || began_at_drain_ == endpoint_->times_drained()) return;
  if (error != os::SocketError::kRefused) {
    // As in TCP, only a connect gives up at once. An open connection may outlast a route change.
    if (!queue_pair_ && queues_ != nullptr) tear_down(status_of(error), false);
    return;
  }
  transport_.stack().peer_log().write(base::LogLevel::kWarn,
                                      "no RoCE connection with {}: nothing there has UDP port {}",
                                      peer_, kUdpPort);
  if (queue_pair_) queue_pair_->requester().fail_oldest_request(spi::kIoTimeout);
  tear_down(spi::kConnectionRefused, true);
}

void CmConnection::receive(const Packet& packet, Time now) {
  if (!established_) [[unlikely]]
    transport_.manager().on_first_packet(id_);
  if (queue_pair_) queue_pair_->receive(packet, now);
}

void CmConnection::answer() {
  if (queue_pair_ && queue_pair_->responder().gap().awaits_empty_socket()) [[unlikely]] {
    endpoint_->report_empty_socket_to(qpn_);
  }
  transmit();
}

void CmConnection::on_socket_empty() {
  if (!queue_pair_) return;
  queue_pair_->responder().gap().on_socket_empty(Clock::now());
  transmit();
}

void CmConnection::transmit_in(const IcrcPseudoHeader& pseudo_header) {
  if (!queue_pair_) return;
  PacketBatch& batch = transport_.batch();
  const Time now = Clock::now();
  do {
    batch.start(pseudo_header, endpoint_->framing());
    queue_pair_->fill(batch, now);
    if (endpoint_->send(peer_, batch) == os::SocketError::kTooLong) [[unlikely]] {
      transport_.stack().peer_log().write(
          base::LogLevel::kWarn,
          "ended the connection with {}: the path cannot carry a RoCE MTU of {}. Lower the MTU on "
          "the side that connects, here with NDVERBS_SOFT_ROCE_MTU",
          peer_, attributes_.mtu);
      queue_pair_->requester().fail_oldest_request(spi::kInvalidBufferSize);
      tear_down(spi::kConnectionAborted, true);
      return;
    }
  } while (batch.full());

  if (queue_pair_->fault() != Fault::kNone) [[unlikely]] {
    end_for_fault();
  } else if (established_ && queue_pair_->deadline() < timer_.when()) {
    // The timer only moves earlier. Letting it fire early is cheaper than moving it each time.
    timer_.set(queue_pair_->deadline());
  }
}

void CmConnection::on_deadline() {
  const Time now = Clock::now();
  if (queue_pair_->is_unanswered(now)) {
    if (const auto seen = transport_.silent_hosts().last_seen_stopped({local_, peer_}, now)) {
      queue_pair_->on_peer_stopped(*seen);
    }
  }
  queue_pair_->on_deadline(now);
  const bool suspect = now > queue_pair_->heard_at() + kSuspectSilence;
  transmit_in(suspect ? endpoint_->pseudo_header_to(peer_, traffic_class_) : pseudo_header_);
}

void CmConnection::end_for_fault() {
  const Fault fault = queue_pair_->fault();
  PeerLog& log = transport_.stack().peer_log();
  if (fault == Fault::kNoProgress) {
    log.write(base::LogLevel::kWarn,
              "ended the RoCE connection with {}: {}. If only long messages fail, the path cannot "
              "carry a RoCE MTU of {} (see NDVERBS_SOFT_ROCE_MTU), or this machine's network card "
              "needs NDVERBS_SOFT_ROCE_SEGMENTATION=off",
              peer_, describe(fault), attributes_.mtu);
  } else {
    log.write(base::LogLevel::kWarn, "ended the RoCE connection with {}: {}", peer_,
              describe(fault));
  }
  tear_down(spi::kConnectionAborted, true);
}

void CmConnection::release() noexcept {
  events_ = nullptr;
  tear_down(spi::kCanceled, false);
  transport_.retire(place_);
}

void CmConnection::tear_down(HRESULT cause, bool keep_unexpected, ConnParams rejection) {
  timer_.set(kNever);
  if (queue_pair_) {
    // A last ACK goes ahead of the DREQ, so that the peer completes all that we have received.
    PacketBatch& batch = transport_.batch();
    batch.start(pseudo_header_, endpoint_->framing());
    if (established_) batch.add(queue_pair_->final_ack());
    endpoint_->send(peer_, batch);
    queue_pair_.reset();
    queues_->close(keep_unexpected);
  } else if (queues_ != nullptr) {
    queues_->release();
  }
  queues_ = nullptr;
  transport_.remove_queue_pair(std::exchange(qpn_, 0));
  if (id_ != 0) transport_.manager().release(std::exchange(id_, 0), Clock::now());
  if (ConnectionEvents* const events = std::exchange(events_, nullptr)) {
    events->on_closed(cause, std::move(rejection));
  }
}

}  // namespace ndverbs::soft::roce
