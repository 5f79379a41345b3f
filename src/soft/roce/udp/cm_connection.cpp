#include "soft/roce/udp/cm_connection.hpp"

#include "soft/roce/udp/transport.hpp"

namespace ndverbs::soft::roce {

// Whatever the program asks, we wait at least 268 ms for an ACK, as the peer may be software too.
constexpr std::uint8_t kMinOwnAckTimeout = 16;

CmConnection::CmConnection(UdpTransport& transport) : transport_(transport) {
  const Settings& settings = transport.stack().settings();
  attributes_ = {.peer_first_psn = transport.random() & kPsnMask,
                 .ord = kMaxReadsInFlight,
                 .timeout = settings.timeout,
                 .traffic_class = settings.roce_traffic_class};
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
  if (peers.traffic_class != 0) attributes_.traffic_class = peers.traffic_class;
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

void CmConnection::connect(const os::SocketAddress& peer, WorkQueues& /*queues*/,
                           TransportQueuePair* queue_pair, ConnParams ours) noexcept {
  peer_ = peer;
  queue_pair_ = static_cast<UdpQueuePair*>(queue_pair);
  queue_pair_->reserve(*this);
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
    queue_pair_->open(*endpoint_, peer_, attributes_);
    transport_.manager().complete(id_);
    return spi::kSuccess;
  });
  if (status != spi::kSuccess) tear_down(status, false);
}

void CmConnection::accept(WorkQueues& /*queues*/, TransportQueuePair* queue_pair,
                          ConnParams ours) noexcept {
  queue_pair_ = static_cast<UdpQueuePair*>(queue_pair);
  queue_pair_->reserve(*this);
  const HRESULT status = guarded([&] {
    const CmParams reply = make_cm_params(std::move(ours));
    queue_pair_->open(*endpoint_, peer_, attributes_);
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
  attributes_.ord = std::min(attributes_.ord, ours.ord);
  attributes_.traffic_class = ours.traffic_class.value_or(attributes_.traffic_class);
  auto ack_timeout =
      ours.ack_timeout ? ours.ack_timeout : transport_.stack().settings().roce_ack_timeout;
  if (ack_timeout) {
    // As an ACK delay, zero would mean the shortest and not none.
    if (*ack_timeout == 0 || *ack_timeout > kMaxAckTimeout) ack_timeout = kMaxAckTimeout;
    attributes_.ack_timeout = timeout_of_exponent(std::max(*ack_timeout, kMinOwnAckTimeout));
  }
  return {.qpn = queue_pair_->number(),
          .first_psn = attributes_.peer_first_psn,
          .responder_resources = static_cast<std::uint8_t>(std::min(ird_, ours.ird)),
          .initiator_depth = static_cast<std::uint8_t>(attributes_.ord),
          .rnr_retry_count = static_cast<std::uint8_t>(
              queue_pair_->queues().adapter_state().allows_late_receives ? 7 : 0),
          .ack_timeout = ack_timeout.value_or(kDefaultAckTimeout),
          .traffic_class = attributes_.traffic_class,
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

void CmConnection::on_reply(CmParams&& peers) noexcept {
  events_->on_reply(adopt(std::move(peers)));
}

void CmConnection::on_established() noexcept {
  events_->on_established();
  if (queue_pair_) queue_pair_->start_sending();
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
    if (queue_pair_ && !queue_pair_->is_open()) tear_down(status_of(error), false);
    return;
  }
  transport_.stack().peer_log().write(base::LogLevel::kWarn,
                                      "no RoCE connection with {}: nothing there has UDP port {}",
                                      peer_, kUdpPort);
  if (queue_pair_) queue_pair_->fail_oldest_request(spi::kIoTimeout);
  tear_down(spi::kConnectionRefused, true);
}

void CmConnection::on_early_packet() noexcept { transport_.manager().on_first_packet(id_); }

std::optional<Time> CmConnection::on_unanswered_probe(Time now) {
  return transport_.silent_hosts().last_seen_stopped({local_, peer_}, now);
}

void CmConnection::on_aborted(HRESULT cause) noexcept {
  queue_pair_ = nullptr;
  tear_down(cause, false);
}

void CmConnection::release() noexcept {
  events_ = nullptr;
  tear_down(spi::kCanceled, false);
  transport_.retire(place_);
}

void CmConnection::tear_down(HRESULT cause, bool keep_unexpected, ConnParams rejection) {
  if (queue_pair_) std::exchange(queue_pair_, nullptr)->close(keep_unexpected);
  if (id_ != 0) transport_.manager().release(std::exchange(id_, 0), Clock::now());
  if (ConnectionEvents* const events = std::exchange(events_, nullptr)) {
    events->on_closed(cause, std::move(rejection));
  }
}

}  // namespace ndverbs::soft::roce
