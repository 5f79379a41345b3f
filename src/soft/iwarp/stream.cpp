#include "soft/iwarp/stream.hpp"

#include <utility>

namespace ndverbs::soft::iwarp {

// A passive siw sends its reply before it starts to listen, so a prompt first frame can lie unread
// until more arrives. Until the opening Read is answered we send more: empty Writes, ever rarer.
constexpr auto kFirstNudgeWait = std::chrono::milliseconds(20);
constexpr auto kLastNudgeWait = std::chrono::minutes(1);

Stream::Stream(WorkQueues& queues, const Terms& terms, Time now, std::optional<Duration> grace)
    : sender_(queues, terms),
      receiver_(queues, sender_, terms.crc),
      crc_(terms.crc),
      needs_frame_(terms.role == Role::kInitiator ? terms.open_with_read : terms.peer_to_peer) {
  if (terms.open_with_read) {
    nudge_wait_ = kFirstNudgeWait;
    deadline_ = now + nudge_wait_;
  } else if (terms.role == Role::kResponder && !terms.peer_to_peer && grace) {
    deadline_ = now + *grace;
    if (deadline_ == now) {
      on_deadline(now);
    }
  }
}

void Stream::consume(ConstBytes input) {
  receiver_.consume(input);
  if (receiver_.has_seen_frame() && !sender_.awaits_opening_response()) {
    sender_.release_hold();
    deadline_ = kNever;
  }
}

void Stream::on_deadline(Time now) {
  deadline_ = kNever;
  if (!sender_.awaits_opening_response()) {
    sender_.release_hold();
  } else if (nudge_wait_ < kLastNudgeWait) {
    sender_.nudge();
    nudge_wait_ *= 2;
    deadline_ = now + nudge_wait_;
  }
}

Farewell Stream::finish(Fault fault) {
  Tail& tail = sender_.tail();
  if (sender_.is_truncated()) return {std::move(tail), Farewell::kPause};
  if (fault != Fault::kNone) {
    tail.grow(store_terminate(tail.space(), fault, receiver_.culprit(), crc_));
    return {std::move(tail), Farewell::kAnswerPatience};
  }
  if (!sender_.append_closing_read()) return {std::move(tail), Farewell::kPause};
  Farewell farewell(std::move(tail), Farewell::kAnswerPatience);
  farewell.await_answer(receiver_.rest_of_frame());
  farewell.consume(receiver_.unfinished_header());
  return farewell;
}

}  // namespace ndverbs::soft::iwarp
