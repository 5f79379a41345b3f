// iWARP's first-send rule: the side that accepted may not send before the side that connected has.
// These are the parts of Connection that keep it for an adapter that does not.
#include "core/cm/connection.hpp"
#include "core/queue/completion_queue.hpp"

namespace ndverbs::core {

HRESULT Connection::post_slow(WorkRequest work) noexcept {
  const State now = state();
  if (now == State::kOpen)
    return group_.tracks_requests() ? queue_pair_->post(work) : queue_pair_->issue(work);
  if (now == State::kEnded && !group_.tracks_requests()) return post_marker(work.posted);
  if (!deferred_) return spi::kConnectionInvalid;
  const HRESULT status = deferred_->add(work);
  if (status == spi::kSuccess) queue_pair_->record(work.posted);
  return status;
}

// The handshake has just finished, on either side.
void Connection::start_deferring() noexcept {
  if (!deferred_) {
    state_.store(State::kOpen);
  } else if (grace_ == std::chrono::milliseconds(0) || queue_pair_->has_received()) {
    issue_deferred();
  } else {
    state_.store(State::kAwaitingFirstMessage);
    // A peer may never speak, or begin with an RDMA write, which leaves no result.
    if (grace_) grace_timer_.start(os::Clock::now() + *grace_);
  }
}

void Connection::on_first_message() noexcept {
  if (state() == State::kAwaitingFirstMessage) issue_deferred();
}

void Connection::issue_deferred() noexcept {
  std::size_t issued = 0;
  for (const WorkRequest& work : deferred_->all()) {
    if (const HRESULT status = queue_pair_->issue(work); status != spi::kSuccess) {
      // The program was told that this is posted, so nothing may overtake it.
      queue_pair_->nd().Flush();
      on_failure(status);
      break;
    }
    ++issued;
  }
  cancel_deferred(issued);
  state_.store(State::kOpen);
}

void Connection::cancel_deferred(std::size_t issued) noexcept {
  queue_pair_->cancel_unissued(deferred_->all().subspan(issued));
  deferred_.reset();
  if (std::exchange(watching_, false)) queue_pair_->receive_completions().unwatch();
  group_.lock().unshare();
}

}  // namespace ndverbs::core
