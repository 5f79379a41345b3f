// Waiting for TCP's acknowledgement, for Sender::confirm_sends_by_tcp(). No system gives an event
// for it, so the socket is asked at growing intervals.
#include <algorithm>

#include "soft/iwarp/tcp/transport.hpp"

namespace ndverbs::soft::iwarp {
namespace {

constexpr Duration kFirstAckWait = std::chrono::microseconds(50);
constexpr Duration kLongestAckWait = std::chrono::milliseconds(5);

}  // namespace

bool TcpConnection::is_all_acknowledged() const {
  constexpr std::size_t kEmptyWriteBytes = header_bytes(true) + kCrcBytes;
  const auto unacknowledged = socket_.unacknowledged_bytes();
  return unacknowledged && *unacknowledged <= (ends_with_empty_write_ ? kEmptyWriteBytes : 0);
}

void TcpConnection::await_tcp_ack() {
  if (ack_timer_.when() != kNever) return;
  ack_wait_ = kFirstAckWait;
  ack_timer_.set(Clock::now() + ack_wait_);
}

void TcpConnection::check_tcp_ack() {
  if (state_ != State::kStreaming || !stream_->sender().awaits_tcp_ack()) return;
  Sender& sender = stream_->sender();
  if (is_all_acknowledged()) {
    receive();  // A reset also leaves nothing unacknowledged, and a Terminate may have come.
    if (state_ == State::kStreaming && !hung_up_) sender.on_delivered();
    flush_output();
    return;
  }
  ack_wait_ = std::min(2 * ack_wait_, kLongestAckWait);
  ack_timer_.set(Clock::now() + ack_wait_);
  // TCP delays the acknowledgement of a lone segment by 40 ms or more, but not that of two.
  if (!ends_with_empty_write_ && !awaiting_room_ && !sender.has_work()) {
    sender.send_zero_length_write();
    flush_output();
    ends_with_empty_write_ = !awaiting_room_;
  }
}

}  // namespace ndverbs::soft::iwarp
