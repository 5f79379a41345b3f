// A connection from TCP's connect to the end of the MPA Request and Reply.
#include <algorithm>

#include "soft/iwarp/tcp/transport.hpp"

namespace ndverbs::soft::iwarp {

// An initiator sends its request as soon as it has connected.
constexpr std::chrono::milliseconds kRequestTimeout = std::chrono::seconds(10);

constexpr std::string_view kWantsMarkers =
    "it wants MPA markers, which the software adapter does not send. Turn off iw_ooo in Intel's "
    "driver, or markers_enabled in Chelsio's";

// ND's ports are a space of their own, where a connector may share its listener's.
HRESULT TcpConnection::bind(const os::SocketAddress& local) {
  watch_.reset();
  os::SocketError error = socket_.open_at(local);
  if (error != os::SocketError::kNone && local.port() != 0) {
    error = socket_.open_at(local.with_port(0));
  }
  if (error == os::SocketError::kNone) local_ = socket_.local_address();
  return status_of(error);
}

void TcpConnection::connect(const os::SocketAddress& peer, WorkQueues& queues,
                            TransportQueuePair* /*queue_pair*/, ConnParams ours) noexcept {
  peer_ = peer;
  queues_ = &queues;
  queues.reserve(*this);
  ours_ = std::move(ours);
  expires_at_ = Clock::now() + transport_.stack().settings().timeout;
  timer_.set(expires_at_);
  target_port_ = peer.port();
  attempt([this] {
    // Most peers have no mapper, and silence may be the only sign of that, so we do not wait.
    if (transport_.uses_port_mapper(peer_)) mapping_.start(local_, peer_);
    start_connect();
  });
}

// If the mapper names another port, whatever accepted our connect on the unmapped one has sent no
// MPA Reply and is not the listener, so we connect again.
void TcpConnection::on_mapping(std::uint16_t port) {
  if (port == target_port_) {
    if (state_ == State::kAwaitingMapping) fail_connect(connect_failure_);
    return;
  }
  transport_.stack().peer_log().write(base::LogLevel::kInfo, "{} is mapped to TCP port {}", peer_,
                                      port);
  target_port_ = port;
  revision_ = 2;
  if (const HRESULT status = bind(local_); status == spi::kSuccess) {
    start_connect();
  } else {
    tear_down({.cause = status});
  }
}

void TcpConnection::fail_connect(const ConnectFailure& failure) {
  if (mapping_.is_pending()) {
    state_ = State::kAwaitingMapping;
    connect_failure_ = failure;
    watch_.reset();
    socket_.close();
    mapping_.on_connect_failed();
  } else if (failure.reason.empty()) {
    tear_down({.cause = failure.cause});
  } else {
    fail_handshake(failure.reason, {.cause = failure.cause});
  }
}

void TcpConnection::start_connect() {
  const os::SocketAddress target = peer_.with_port(target_port_);
  os::SocketError error = socket_.start_connect(target);
  // An earlier connection between the same two ports may still be winding down.
  const bool ports_taken =
      error == os::SocketError::kAddressInUse || error == os::SocketError::kAddressUnavailable;
  if (ports_taken && bind(local_.with_port(0)) == spi::kSuccess)
    error = socket_.start_connect(target);
  if (error == os::SocketError::kRefused) {
    fail_connect({});
    return;
  }
  if (error != os::SocketError::kNone) {
    const bool no_route = error == os::SocketError::kNetworkUnreachable;
    tear_down({.cause = no_route ? spi::kBadNetworkName : status_of(error)});
    return;
  }
  state_ = State::kConnecting;
  watch_ = reactor_.watch(socket_.handle(), *this);
  set_interest(os::kWritable);
}

void TcpConnection::on_tcp_connected() {
  if (const os::SocketError error = socket_.connect_result(); error != os::SocketError::kNone) {
    fail_connect(
        {.cause = error == os::SocketError::kReset ? spi::kConnectionRefused : status_of(error)});
    return;
  }
  local_ = socket_.local_address();
  // TCP can connect a socket to itself when it connects to an unused local port.
  if (local_ == peer_.with_port(target_port_)) {
    fail_connect({});
    return;
  }
  const Settings& settings = transport_.stack().settings();
  socket_.tune(settings.timeout);
  state_ = State::kAwaitingReply;
  mpa_reader_.emplace(Role::kResponder);
  if (send_mpa_frame(make_request(ours_, settings.crc, revision_), Role::kInitiator)) {
    set_interest(os::kReadable);
  }
}

void TcpConnection::await_request(os::TcpSocket socket, const os::SocketAddress& peer) noexcept {
  socket_ = std::move(socket);
  local_ = socket_.local_address();
  peer_ = peer;
  state_ = State::kAwaitingRequest;
  expires_at_ = Clock::now() + std::min(kRequestTimeout, transport_.stack().settings().timeout);
  timer_.set(expires_at_);
  attempt([this] {
    mpa_reader_.emplace(Role::kInitiator);
    watch_ = reactor_.watch(socket_.handle(), *this);
    if (set_interest(os::kReadable)) read_mpa_frame();
  });
}

// Nothing has been written before, so a healthy socket takes the whole frame.
bool TcpConnection::send_mpa_frame(const MpaFrame& frame, Role role) {
  const std::vector<std::byte> bytes = encode(frame, role);
  if (socket_.send(ConstBytes(bytes)).bytes == bytes.size()) return true;
  fail_connect({});
  return false;
}

void TcpConnection::read_mpa_frame() {
  auto progress = MpaReader::Progress::kIncomplete;
  while (progress == MpaReader::Progress::kIncomplete) {
    const os::Transfer input = socket_.receive(mpa_reader_->space());
    if (input.bytes == 0) {
      if (input.error != os::SocketError::kWouldBlock) on_handshake_lost(input.error);
      return;
    }
    progress = mpa_reader_->advance(input.bytes);
  }
  if (progress == MpaReader::Progress::kMalformed) {
    fail_connect({.reason = "it does not speak iWARP"});
  } else if (state_ == State::kAwaitingReply) {
    take_reply(mpa_reader_->frame());
  } else {
    take_request();
  }
}

void TcpConnection::on_handshake_lost(os::SocketError error) {
  const bool closed = error == os::SocketError::kNone || error == os::SocketError::kReset;
  // A peer that knows only MPA revision 1 closes without a reply.
  const bool retry =
      closed && state_ == State::kAwaitingReply && mpa_reader_->untouched() && revision_ == 2;
  if (retry && bind(local_) == spi::kSuccess) {
    revision_ = 1;
    start_connect();
  } else {
    fail_connect({.cause = closed ? spi::kConnectionRefused : status_of(error)});
  }
}

void TcpConnection::take_reply(const MpaFrame& reply) {
  mapping_.cancel();
  ConnParams peers = conn_params_in(reply);
  if (reply.rejected) {
    tear_down({.cause = spi::kConnectionRefused}, std::move(peers));
    return;
  }
  const auto params = initiator_params(ours_, transport_.stack().settings().crc, reply);
  if (!params) {
    fail_handshake(reply.markers ? kWantsMarkers : describe(Fault::kNoMatchingRtr),
                   {.cause = spi::kConnectionRefused});
    return;
  }
  params_ = *params;
  state_ = State::kReplied;
  timer_.set(kNever);
  // FPDUs that follow the reply wait in the socket until the client has completed the connection.
  if (set_interest(0)) events_->on_reply(std::move(peers));
}

void TcpConnection::take_request() {
  request_ = mpa_reader_->frame();
  ConnParams peers = conn_params_in(request_);
  state_ = State::kRequested;
  timer_.set(kNever);
  socket_.tune(transport_.stack().settings().timeout);
  if (request_.markers) {
    transport_.stack().peer_log().write(base::LogLevel::kWarn, "rejected {}: {}", peer_,
                                        kWantsMarkers);
    reject({});
  } else {
    events_->on_reply(std::move(peers));
  }
}

// Anyone can reach a listening port, so a stranger there is not worth a warning.
void TcpConnection::fail_handshake(std::string_view reason, const Ending& ending) {
  const bool stranger = state_ == State::kAwaitingRequest;
  transport_.stack().peer_log().write(stranger ? base::LogLevel::kInfo : base::LogLevel::kWarn,
                                      "no iWARP connection with {}: {}", peer_, reason);
  tear_down(ending);
}

void TcpConnection::complete() noexcept {
  attempt([this] { start_stream(params_); });
}

void TcpConnection::accept(WorkQueues& queues, TransportQueuePair* /*queue_pair*/,
                           ConnParams ours) noexcept {
  queues_ = &queues;
  queues.reserve(*this);
  attempt([&] {
    const MpaFrame reply = make_reply(request_, ours, transport_.stack().settings().crc);
    if (send_mpa_frame(reply, Role::kResponder)) start_stream(responder_params(request_, reply));
  });
}

// MPA has no message for an initiator that changes its mind. The close tells the responder.
void TcpConnection::reject(ConstBytes private_data) noexcept {
  attempt([&] {
    const bool told = state_ == State::kRequested &&
                      send_mpa_frame(make_rejection(request_, private_data), Role::kResponder);
    if (told) graceful_close_.emplace(PartialFpdu(), GracefulClose::kAnswerTimeout);
    tear_down({.cause = spi::kConnectionRefused, .linger = told, .rejected = true});
  });
}

}  // namespace ndverbs::soft::iwarp
