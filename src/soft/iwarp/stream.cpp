#include "soft/iwarp/stream.hpp"

#include <utility>

namespace ndverbs::soft::iwarp {

// A passive siw sends its MPA Reply before it starts to read, so a prompt first FPDU can lie unread
// until more arrives. Until the RTR Read is answered we therefore send zero-length Writes, at
// growing intervals.
constexpr auto kFirstWriteRepeatWait = std::chrono::milliseconds(20);
constexpr auto kLastWriteRepeatWait = std::chrono::minutes(1);

Stream::Stream(WorkQueues& queues, const MpaParams& params, Time now, std::optional<Duration> grace)
    : sender_(queues, params),
      receiver_(queues, sender_, params.crc),
      crc_(params.crc),
      needs_fpdu_(params.role == Role::kInitiator ? params.sends_rtr_read : params.peer_to_peer) {
  if (params.sends_rtr_read) {
    write_repeat_wait_ = kFirstWriteRepeatWait;
    deadline_ = now + write_repeat_wait_;
  } else if (params.role == Role::kResponder && !params.peer_to_peer && grace) {
    deadline_ = now + *grace;
    if (deadline_ == now) {
      on_deadline(now);
    }
  }
}

void Stream::consume(ConstBytes input) {
  receiver_.consume(input);
  if (receiver_.has_seen_fpdu() && !sender_.awaits_rtr_response()) {
    sender_.allow_sending();
    deadline_ = kNever;
  }
}

void Stream::on_deadline(Time now) {
  deadline_ = kNever;
  if (!sender_.awaits_rtr_response()) {
    sender_.allow_sending();
  } else if (write_repeat_wait_ < kLastWriteRepeatWait) {
    sender_.send_zero_length_write();
    write_repeat_wait_ *= 2;
    deadline_ = now + write_repeat_wait_;
  }
}

GracefulClose Stream::finish(Fault fault) {
  PartialFpdu& partial_fpdu = sender_.partial_fpdu();
  if (sender_.is_truncated()) return {std::move(partial_fpdu), GracefulClose::kPause};
  if (fault != Fault::kNone) {
    partial_fpdu.grow(
        store_terminate(partial_fpdu.space(), fault, receiver_.terminated_header(), crc_));
    return {std::move(partial_fpdu), GracefulClose::kAnswerTimeout};
  }
  if (!sender_.append_closing_read()) return {std::move(partial_fpdu), GracefulClose::kPause};
  GracefulClose graceful_close(std::move(partial_fpdu), GracefulClose::kAnswerTimeout);
  graceful_close.await_answer(receiver_.rest_of_fpdu());
  graceful_close.consume(receiver_.unfinished_header());
  return graceful_close;
}

}  // namespace ndverbs::soft::iwarp
