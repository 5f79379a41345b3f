// A link from its TCP connection to the end of the start-up frames.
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
                            ConnParams ours) noexcept {
  peer_ = peer;
  queues_ = &queues;
  queues.reserve(*this);
  ours_ = std::move(ours);
  expires_at_ = Clock::now() + transport_.stack().settings().timeout;
  timer_.set(expires_at_);
  dialed_port_ = peer.port();
  attempt([this] {
    // Most peers have no mapper, and silence may be the only sign of that, so we do not wait.
    if (transport_.uses_port_mapper(peer_)) mapping_.start(local_, peer_);
    start_connect();
  });
}

// Whatever has taken our call on the unmapped port has sent no MPA reply, and is not the listener.
void TcpConnection::on_mapping(std::uint16_t port) {
  if (port == dialed_port_) {
    if (state_ == State::kAwaitingMapping) fail_call(call_failure_);
    return;
  }
  transport_.stack().peer_log().write(base::LogLevel::kInfo, "{} is mapped to TCP port {}", peer_,
                                      port);
  dialed_port_ = port;
  revision_ = 2;
  if (const HRESULT status = bind(local_); status == spi::kSuccess) {
    start_connect();
  } else {
    end({.cause = status});
  }
}

void TcpConnection::fail_call(const CallFailure& failure) {
  if (mapping_.is_pending()) {
    state_ = State::kAwaitingMapping;
    call_failure_ = failure;
    watch_.reset();
    socket_.close();
    mapping_.on_call_failed();
  } else if (failure.reason.empty()) {
    end({.cause = failure.cause});
  } else {
    fail_start_up(failure.reason, {.cause = failure.cause});
  }
}

void TcpConnection::start_connect() {
  const os::SocketAddress target = peer_.with_port(dialed_port_);
  os::SocketError error = socket_.start_connect(target);
  // An earlier connection between the same two ports may still be winding down.
  const bool ports_taken =
      error == os::SocketError::kAddressInUse || error == os::SocketError::kAddressUnavailable;
  if (ports_taken && bind(local_.with_port(0)) == spi::kSuccess)
    error = socket_.start_connect(target);
  if (error == os::SocketError::kRefused) {
    fail_call({});
    return;
  }
  if (error != os::SocketError::kNone) {
    const bool no_route = error == os::SocketError::kNetworkUnreachable;
    end({.cause = no_route ? spi::kBadNetworkName : status_of(error)});
    return;
  }
  state_ = State::kConnecting;
  watch_ = reactor_.watch(socket_.handle(), *this);
  set_interest(os::kWritable);
}

void TcpConnection::on_tcp_connected() {
  if (const os::SocketError error = socket_.connect_result(); error != os::SocketError::kNone) {
    fail_call(
        {.cause = error == os::SocketError::kReset ? spi::kConnectionRefused : status_of(error)});
    return;
  }
  local_ = socket_.local_address();
  // TCP can connect a socket to itself when it dials an unused local port.
  if (local_ == peer_.with_port(dialed_port_)) {
    fail_call({});
    return;
  }
  const Settings& settings = transport_.stack().settings();
  socket_.tune(settings.timeout);
  state_ = State::kAwaitingReply;
  startup_.emplace(Role::kResponder);
  if (send_startup(make_request(ours_, settings.crc, revision_), Role::kInitiator)) {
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
    startup_.emplace(Role::kInitiator);
    watch_ = reactor_.watch(socket_.handle(), *this);
    if (set_interest(os::kReadable)) read_startup();
  });
}

// Nothing has been written before, so a healthy socket takes the whole frame.
bool TcpConnection::send_startup(const MpaFrame& frame, Role role) {
  const std::vector<std::byte> bytes = encode(frame, role);
  if (socket_.send(ConstBytes(bytes)).bytes == bytes.size()) return true;
  fail_call({});
  return false;
}

void TcpConnection::read_startup() {
  auto progress = MpaReader::Progress::kIncomplete;
  while (progress == MpaReader::Progress::kIncomplete) {
    const os::Transfer input = socket_.receive(startup_->space());
    if (input.bytes == 0) {
      if (input.error != os::SocketError::kWouldBlock) on_startup_lost(input.error);
      return;
    }
    progress = startup_->advance(input.bytes);
  }
  if (progress == MpaReader::Progress::kMalformed) {
    fail_call({.reason = "it does not speak iWARP"});
  } else if (state_ == State::kAwaitingReply) {
    take_reply(startup_->frame());
  } else {
    take_request();
  }
}

void TcpConnection::on_startup_lost(os::SocketError error) {
  const bool closed = error == os::SocketError::kNone || error == os::SocketError::kReset;
  // A peer that knows only the first revision closes without a word.
  const bool retry =
      closed && state_ == State::kAwaitingReply && startup_->untouched() && revision_ == 2;
  if (retry && bind(local_) == spi::kSuccess) {
    revision_ = 1;
    start_connect();
  } else {
    fail_call({.cause = closed ? spi::kConnectionRefused : status_of(error)});
  }
}

void TcpConnection::take_reply(const MpaFrame& reply) {
  mapping_.cancel();
  ConnParams peers = conn_params_in(reply);
  if (reply.rejected) {
    end({.cause = spi::kConnectionRefused}, std::move(peers));
    return;
  }
  const auto params = initiator_params(ours_, transport_.stack().settings().crc, reply);
  if (!params) {
    fail_start_up(reply.markers ? kWantsMarkers : describe(Fault::kNoMatchingRtr),
                  {.cause = spi::kConnectionRefused});
    return;
  }
  params_ = *params;
  state_ = State::kReplied;
  timer_.set(kNever);
  // Frames that follow the reply wait in the socket until the client has completed the connection.
  if (set_interest(0)) events_->on_reply(std::move(peers));
}

void TcpConnection::take_request() {
  request_ = startup_->frame();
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
void TcpConnection::fail_start_up(std::string_view reason, const Ending& ending) {
  const bool stranger = state_ == State::kAwaitingRequest;
  transport_.stack().peer_log().write(stranger ? base::LogLevel::kInfo : base::LogLevel::kWarn,
                                      "no iWARP connection with {}: {}", peer_, reason);
  end(ending);
}

void TcpConnection::complete() noexcept {
  attempt([this] { start_stream(params_); });
}

void TcpConnection::accept(WorkQueues& queues, ConnParams ours) noexcept {
  queues_ = &queues;
  queues.reserve(*this);
  attempt([&] {
    const MpaFrame reply = make_reply(request_, ours, transport_.stack().settings().crc);
    if (send_startup(reply, Role::kResponder)) start_stream(responder_params(request_, reply));
  });
}

// MPA has no message for an initiator that changes its mind. The close tells the responder.
void TcpConnection::reject(ConstBytes private_data) noexcept {
  attempt([&] {
    const bool told = state_ == State::kRequested &&
                      send_startup(make_rejection(request_, private_data), Role::kResponder);
    if (told) graceful_close_.emplace(PartialFpdu(), GracefulClose::kAnswerTimeout);
    end({.cause = spi::kConnectionRefused, .linger = told, .rejected = true});
  });
}

}  // namespace ndverbs::soft::iwarp
