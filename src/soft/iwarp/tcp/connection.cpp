// A connection's socket and timer events, and its close.
#include "soft/iwarp/tcp/connection.hpp"

#include "soft/iwarp/tcp/transport.hpp"

namespace ndverbs::soft::iwarp {

constexpr Duration kAcknowledgementCheckInterval = std::chrono::milliseconds(100);

TcpConnection::TcpConnection(TcpTransport& transport)
    : transport_(transport),
      reactor_(transport.stack().reactor()),
      timer_(reactor_, [this] { on_deadline(); }),
      mapping_(transport.mapper_client(),
               [this](std::uint16_t port) { attempt([&] { on_mapping(port); }); }),
      stall_timer_(reactor_, [this] { report_stall(); }),
      ack_timer_(reactor_, [this] { check_tcp_ack(); }) {}

void TcpConnection::on_ready(os::SocketEvents events) noexcept {
  if (has_stream()) [[likely]] {
    serve_stream(events);
  } else if (state_ == State::kLingering) {
    linger();
  } else if (state_ == State::kConnecting) {
    attempt([this] { on_tcp_connected(); });
  } else if (state_ == State::kAwaitingReply || state_ == State::kAwaitingRequest) {
    attempt([this] { read_mpa_frame(); });
  } else if (state_ == State::kRequested) {
    // The initiator has given up, or has sent data before our MPA Reply.
    if (socket_.receive(transport_.staging()).error != os::SocketError::kWouldBlock) tear_down({});
  }
}

void TcpConnection::on_deadline() noexcept {
  const Time now = Clock::now();
  if (state_ == State::kLingering && now >= expires_at_) {
    on_close_timeout(now);
  } else if (state_ == State::kLingering) {
    send_fin_if_safe(now);
  } else if (state_ == State::kAwaitingMapping) {
    mapping_.cancel();
    fail_connect(connect_failure_);
  } else if (now >= expires_at_) {
    fail_handshake("it did not answer in time", {.cause = spi::kIoTimeout});
  } else {
    if (now >= stream_->deadline()) stream_->on_deadline(now);
    timer_.set(std::min(expires_at_, stream_->deadline()));
    transmit();
  }
}

// Where the system does not report unacknowledged bytes, only the answer to the closing Read shows
// that all has arrived.
std::size_t TcpConnection::undelivered_bytes() const {
  if (state_ != State::kStreaming && state_ != State::kLingering) return 0;
  const bool confirmed =
      state_ == State::kLingering &&
      (!has_completed_request_ || (graceful_close_ && graceful_close_->answered()));
  return socket_.unacknowledged_bytes().value_or(confirmed ? 0 : 1);
}

// Returns false, having ended the connection, if the socket cannot be watched.
bool TcpConnection::set_interest(os::SocketEvents interest) {
  if (os::Poller::set_interest(*watch_, interest)) return true;
  if (state_ == State::kLingering) {
    close();
  } else {
    tear_down({.cause = spi::kInsufficientResources});
  }
  return false;
}

void TcpConnection::abort(HRESULT cause) {
  tear_down({.cause = cause,
             .terminate = cause == spi::kCanceled ? Fault::kNone : receive_fault(cause),
             .linger = state_ == State::kStreaming,
             .keep_unexpected = false});
}

void TcpConnection::release() noexcept {
  events_ = nullptr;
  if (state_ == State::kRequested) {
    reject({});
  } else if (state_ != State::kDraining) {
    abort(spi::kCanceled);
  }
  released_ = true;
  if (state_ == State::kClosed) transport_.retire(place_);
}

void TcpConnection::tear_down(const Ending& ending, ConnParams rejection) {
  if (state_ >= State::kLingering) return;
  reactor_.forget_active(*this);
  if (stream_ && ending.linger) graceful_close_ = stream_->finish(ending.terminate);
  has_completed_request_ = stream_ && stream_->sender().has_completed_request();
  stream_.reset();
  if (WorkQueues* const queues = std::exchange(queues_, nullptr)) {
    if (state_ >= State::kStreaming) {
      queues->close(ending.keep_unexpected);
    } else {
      queues->release();
    }
  }

  if (ending.linger) {
    state_ = State::kLingering;
    restart_close_timeout(Clock::now());
    if (ending.rejected) transport_.lingering_sockets().add_rejected(lingering_node_);
    linger();
  } else {
    close();
  }
  if (ConnectionEvents* const events = std::exchange(events_, nullptr)) {
    events->on_closed(ending.cause, std::move(rejection));
  }
}

void TcpConnection::restart_close_timeout(Time now) {
  undelivered_before_ = undelivered_bytes();
  expires_at_ = now + transport_.stack().settings().timeout;
  timer_.set(expires_at_);
}

// A slow peer is waited for as long as it goes on taking our completed sends.
void TcpConnection::on_close_timeout(Time now) {
  const std::size_t undelivered = undelivered_bytes();
  if (undelivered < undelivered_before_) {
    restart_close_timeout(now);
    linger();
    return;
  }
  if (undelivered > 0 && has_completed_request_) {
    transport_.stack().peer_log().write(
        base::LogLevel::kWarn,
        "gave up on {}, which has taken nothing for NDVERBS_SOFT_TIMEOUT_MS since we disconnected. "
        "It may not get sends that had completed",
        peer_);
  }
  close();
}

// Closing a socket that has unread input resets the connection, which would destroy sends that we
// have reported as complete. So finish writing, and discard input until the peer has closed too.
void TcpConnection::linger() {
  const bool writing = graceful_close_ && !graceful_close_->last_bytes().empty();
  if (writing)
    graceful_close_->last_bytes().consume(
        socket_.send(graceful_close_->last_bytes().bytes()).bytes);
  const bool fin_is_due = !fin_sent_ && graceful_close_ && graceful_close_->last_bytes().empty();
  if (fin_is_due) {
    const Time now = Clock::now();
    fin_deadline_ = std::min(fin_deadline_, now + graceful_close_->timeout());
    timer_.set(std::min({timer_.when(), fin_deadline_, now + kAcknowledgementCheckInterval}));
  }

  const os::Transfer input = socket_.receive(transport_.staging());
  if (input.bytes == 0 && input.error != os::SocketError::kWouldBlock) {
    close();
    return;
  }
  if (graceful_close_) graceful_close_->consume(transport_.staging().first(input.bytes));
  if (fin_is_due && graceful_close_->answered()) send_fin();
  set_interest(graceful_close_ && !graceful_close_->last_bytes().empty()
                   ? os::kReadable | os::kWritable
                   : os::kReadable);
}

// A peer that has stopped reading cannot answer the closing Read. It must still see our FIN before
// the socket is closed: it would go on writing otherwise, and on Windows the reset that this draws
// erases what it has not read. A FIN cannot pass unacknowledged bytes, and TCP would add it to
// their last segment, so the deadline holds only where the system does not report them.
void TcpConnection::send_fin_if_safe(Time now) {
  const std::optional<std::size_t> unacknowledged = socket_.unacknowledged_bytes();
  if (unacknowledged ? *unacknowledged == 0 : now >= fin_deadline_) {
    send_fin();
  } else if (now < fin_deadline_) {
    timer_.set(std::min({expires_at_, fin_deadline_, now + kAcknowledgementCheckInterval}));
  } else {
    const Duration wait = std::clamp<Duration>(now - fin_deadline_, kAcknowledgementCheckInterval,
                                               GracefulClose::kAnswerTimeout);
    timer_.set(std::min(expires_at_, now + wait));
  }
}

void TcpConnection::send_fin() {
  fin_sent_ = true;
  socket_.finish_sending();
  transport_.lingering_sockets().add_fin_sent(lingering_node_);
  timer_.set(expires_at_);
}

void TcpConnection::close() {
  state_ = State::kClosed;
  timer_.set(kNever);
  stall_timer_.set(kNever);
  ack_timer_.set(kNever);
  mapping_.cancel();
  watch_.reset();
  socket_.close();
  graceful_close_.reset();
  lingering_node_.unlink();
  if (released_) transport_.retire(place_);
}

}  // namespace ndverbs::soft::iwarp
