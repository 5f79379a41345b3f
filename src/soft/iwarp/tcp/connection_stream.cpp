// A connection's data path: moving bytes between its socket and its stream.
#include <algorithm>
#include <bit>

#include "soft/iwarp/tcp/transport.hpp"

namespace ndverbs::soft::iwarp {
namespace {

// What one connection may do before the others, and the lock's waiters, get their turn.
constexpr int kReadsPerTurn = 32;
constexpr int kBatchesPerTurn = 8;
// A batch is a single aligned FPDU where the MSS is not a multiple of four.
constexpr std::size_t kMinBytesPerTurn = std::size_t{128} * 1024;

// A socket that was read more recently than this is not read again before a write.
constexpr Duration kFreshInput = std::chrono::microseconds(200);

// Fits Ethernet with IPv6 and TCP's time stamps.
constexpr std::uint32_t kAssumedSegmentSize = 1428;

bool is_close(os::SocketError error) {
  return error == os::SocketError::kNone || error == os::SocketError::kReset;
}

}  // namespace

void TcpConnection::start_stream(const MpaParams& params) {
  const Settings& settings = transport_.stack().settings();
  const Time now = Clock::now();
  const auto grace = queues_->adapter_state().keeps_first_send_rule ? settings.first_send_grace
                                                                    : std::chrono::milliseconds(0);
  stream_ = std::make_unique<Stream>(*queues_, params, now, grace);
  params_ = params;
  mpa_reader_.reset();
  state_ = State::kStreaming;
  queues_->open(*this);
  follow_segment_size();
  if (params.peer_may_be_siw && socket_.unacknowledged_bytes())
    stream_->sender().confirm_sends_by_tcp();
  established_ = stream_->established();
  expires_at_ = established_ ? kNever : now + settings.timeout;
  timer_.set(std::min(expires_at_, stream_->deadline()));
  if (established_) events_->on_established();
  if (set_interest(os::kReadable)) transmit();
}

void TcpConnection::serve_stream(os::SocketEvents events) {
  if ((events & os::kHungUp) != 0) hung_up_ = true;
  if ((events & os::kWritable) != 0) awaiting_room_ = false;
  if (events != os::kWritable) receive();
  flush_output();
}

void TcpConnection::resume_receiving() {
  if (state_ == State::kDraining) receive();
  flush_output();
}

// After the peer has closed, the socket holds all that will ever come, so kReadsPerTurn does not
// apply.
void TcpConnection::receive() {
  if constexpr (os::kResetDiscardsInput) last_read_ = Clock::now();
  for (int reads = 0; hung_up_ || reads < kReadsPerTurn; ++reads) {
    if (!stream_->receiver().wants_input()) {
      if (hung_up_ && state_ == State::kStreaming) begin_draining();
      return;
    }
    if (!read_once()) return;
  }
}

// The rest of the input stays in the socket, so that a close cannot overfill the unexpected queue.
void TcpConnection::begin_draining() {
  note_lost_peer(write_error_);
  state_ = State::kDraining;
  timer_.set(kNever);
  stream_->sender().abandon();
  socket_.finish_sending();
  queues_->drain();
  // From here on each posted receive makes us read.
  set_interest(0);
  if (ConnectionEvents* const events = std::exchange(events_, nullptr)) {
    events->on_closed(spi::kConnectionAborted, {});
  }
}

void TcpConnection::note_lost_peer(os::SocketError error) {
  if (is_close(error) || state_ == State::kDraining) return;
  transport_.stack().peer_log().write(base::LogLevel::kWarn, "lost the connection with {}: {}",
                                      peer_, spi::status_name(status_of(error)));
  if (queues_->sends().size() > 0) queues_->sends()[0].status = spi::kIoTimeout;
}

// True if another read may find more.
bool TcpConnection::read_once() {
  Receiver& receiver = stream_->receiver();
  const Receiver::ReadPlan plan = receiver.plan_read();
  const Bytes staging =
      transport_.staging().first(std::min(plan.staged, transport_.staging().size()));
  // Another adapter may have used up the budget for unexpected messages since wants_input(). A read
  // of zero bytes would look like a close.
  if (plan.direct.empty() && staging.empty()) return true;
  const os::Transfer input = socket_.receive(plan.direct, staging);
  if (input.bytes > 0) {
    reactor_.note_active(*this, *watch_);
    const std::size_t direct = std::min(input.bytes, plan.direct.size());
    if (direct > 0) receiver.placed(plan.direct.first(direct));
    stream_->consume(staging.first(input.bytes - direct));
  }

  if (!established_ && stream_->established()) [[unlikely]] {
    established_ = true;
    expires_at_ = kNever;
    timer_.set(stream_->deadline());
    events_->on_established();
  }
  if (receiver.fault() != Fault::kNone) [[unlikely]] {
    on_receive_fault();
    return false;
  }
  if (input.error == os::SocketError::kBadBuffer && !plan.direct.empty()) [[unlikely]] {
    receiver.stage_all_input();
    return true;
  }
  if (input.bytes > 0) return hung_up_ || input.bytes == plan.direct.size() + staging.size();
  if (input.error == os::SocketError::kWouldBlock && !hung_up_) return false;

  const bool failed =
      input.error != os::SocketError::kNone && input.error != os::SocketError::kWouldBlock;
  const os::SocketError error = failed ? input.error : write_error_;
  // A peer may close as soon as it has a message.
  if (error == os::SocketError::kNone && state_ == State::kStreaming && is_all_acknowledged()) {
    stream_->sender().on_delivered();
  }
  note_lost_peer(error);
  if (error == os::SocketError::kReset && receiver.is_inside_message()) {
    transport_.stack().peer_log().write(
        base::LogLevel::kWarn,
        "{} reset the connection inside a message: that one is lost, and so is any behind it",
        peer_);
  }
  // A responder takes a close before the first FPDU as the initiator's rejection.
  const bool rejected = is_close(error) && params_.role == Role::kResponder;
  tear_down({.cause = rejected ? spi::kConnectionRefused : spi::kConnectionAborted});
  return false;
}

void TcpConnection::end_if_ignored() {
  if (state_ != State::kStreaming || !socket_.is_ignored(transport_.stack().settings().timeout))
    return;
  write_error_ = os::SocketError::kTimedOut;
  hung_up_ = true;
  receive();
}

void TcpConnection::on_receive_fault() {
  const Receiver& receiver = stream_->receiver();
  const Fault fault = receiver.fault();
  const bool reported = receiver.fault_is_peers_report();
  transport_.stack().peer_log().write(base::LogLevel::kWarn,
                                      "{} the connection with {}: {} (iWARP Terminate {:#06x})",
                                      reported ? "the peer ended" : "ended", peer_,
                                      receiver.describe_fault(), receiver.terminate_word());
  if (reported) {
    if (queues_->sends().size() > 0) queues_->sends()[0].status = request_status(fault);
    tear_down({});
    return;
  }
  // The peer's earlier Reads were valid, so their responses go out ahead of the Terminate.
  write_batches();
  tear_down({.terminate = fault, .linger = true, .rejected = true});
}

// A write to a peer that has closed draws a reset, which on Windows discards the peer's last
// messages unless they have been read.
void TcpConnection::transmit() {
  if constexpr (os::kResetDiscardsInput) {
    if (state_ == State::kStreaming && Clock::now() > last_read_ + kFreshInput) receive();
  }
  flush_output();
}

void TcpConnection::flush_output() {
  if (state_ != State::kStreaming) return;
  write_batches();
  if (state_ != State::kStreaming) return;
  if (write_error_ != os::SocketError::kNone) [[unlikely]] {
    // What the peer sent before the failure is still to be delivered.
    hung_up_ = true;
    receive();
  } else {
    if (stream_->sender().awaits_tcp_ack()) [[unlikely]]
      await_tcp_ack();
    update_stream_interest();
  }
}

void TcpConnection::write_batches() {
  Sender& sender = stream_->sender();
  Batch& batch = transport_.batch();
  std::size_t written = 0;
  for (int batches = 1; !awaiting_room_ && sender.has_work(); ++batches) {
    if (const Fault fault = sender.fill(batch); fault != Fault::kNone) [[unlikely]] {
      if (fault != Fault::kLocalFailure && stream_->receiver().fault() == Fault::kNone) {
        transport_.stack().peer_log().write(
            base::LogLevel::kWarn, "ended the connection with {}: {}", peer_, describe(fault));
      }
      tear_down({.terminate = fault, .linger = true});
      return;
    }
    const std::size_t bytes = batch.bytes();
    const os::Transfer output =
        bytes > 0 ? socket_.send(batch.slices(), sender.aligns_fpdus()) : os::Transfer{};
    sender.advance(batch, output.bytes);
    if (bytes == 0) return;
    ends_with_empty_write_ = false;
    if (output.error == os::SocketError::kBadBuffer) [[unlikely]] {
      sender.copy_all_payloads();
      continue;
    }
    if (output.error != os::SocketError::kWouldBlock) write_error_ = output.error;
    written += bytes;
    awaiting_room_ =
        output.bytes < bytes || (batches >= kBatchesPerTurn && written >= kMinBytesPerTurn);
    // The segment size grows with the window at first, and later changes rarely.
    unmeasured_bytes_ += bytes;
    if (unmeasured_bytes_ < kMaxFpduLimit / 4) continue;
    unmeasured_bytes_ = 0;
    ++long_batches_;
    if (std::has_single_bit(long_batches_) || long_batches_ % 1024 == 0) follow_segment_size();
  }
}

void TcpConnection::follow_segment_size() {
  const auto& chosen = transport_.stack().settings().fpdu_bytes;
  const std::uint32_t segment = socket_.segment_size();
  stream_->sender().set_max_fpdu(chosen.value_or(segment != 0 ? segment : kAssumedSegmentSize));
  // A card may leave FPDUs that span segments to its driver (RFC 5044, FPDU alignment). An FPDU
  // size from the settings would not fill the segments, and each FPDU would need a write of its
  // own.
  stream_->sender().align_fpdus(params_.peer_may_be_card && !chosen ? segment : 0);
}

// While we do not read, TCP holds the sender back.
void TcpConnection::update_stream_interest() {
  if (state_ != State::kStreaming) return;
  const bool reading = stream_->receiver().wants_input();
  if (!reading || stall_timer_.when() != kNever) [[unlikely]] {
    watch_for_stall(reading);
  }
  set_interest((reading ? os::kReadable : os::kHungUp) | (awaiting_room_ ? os::kWritable : 0));
}

void TcpConnection::watch_for_stall(bool reading) {
  const std::uint64_t posted = queues_->receives().total_posted();
  const bool has_posted = std::exchange(receives_at_stall_, posted) != posted;
  if (reading || reported_stall_) {
    stall_timer_.set(kNever);
  } else if (has_posted || stall_timer_.when() == kNever) {
    stall_timer_.set(Clock::now() + kMaxTimeWithoutReceive);
  }
}

// A close travels behind the data, so with TCP's buffers full we cannot tell whether one is coming.
void TcpConnection::report_stall() {
  if (state_ != State::kStreaming) return;
  reported_stall_ = true;
  transport_.stack().peer_log().write(
      base::LogLevel::kWarn,
      "{} is held back: the program has not received {} of its messages, nor what is still in the "
      "socket, and has posted no receive for {} s. A disconnect behind them cannot be seen until "
      "it does",
      peer_, queues_->placer().waiting_messages(), kMaxTimeWithoutReceive.count());
}

}  // namespace ndverbs::soft::iwarp
