// iWARP's first-send rule: the side that accepted may not send before the side that connected has.
// These are the parts of Connection that keep it for an adapter that does not.
#include "core/cm/connection.hpp"
#include "core/queue/completion_queue.hpp"

namespace ndverbs::core {

HRESULT Connection::post_any(Work work) noexcept {
  const State now = state();
  if (now == State::kOpen)
    return domain_.keeps_records() ? queue_pair_->post(work) : queue_pair_->issue(work);
  if (now == State::kEnded && !domain_.keeps_records()) return post_marker(work.posted);
  if (!held_) return spi::kConnectionInvalid;
  const HRESULT status = held_->add(work);
  if (status == spi::kSuccess) queue_pair_->record(work.posted);
  return status;
}

// The handshake has just finished, on either side.
void Connection::start_hold() noexcept {
  if (!held_) {
    state_.store(State::kOpen);
  } else if (grace_ == std::chrono::milliseconds(0) || queue_pair_->has_received()) {
    release_hold();
  } else {
    state_.store(State::kHolding);
    // A peer may never speak, or begin with an RDMA write, which leaves no result.
    if (grace_) grace_timer_.start(os::Clock::now() + *grace_);
  }
}

void Connection::on_first_message() noexcept {
  if (state() == State::kHolding) release_hold();
}

void Connection::release_hold() noexcept {
  std::size_t issued = 0;
  for (const Work& work : held_->all()) {
    if (const HRESULT status = queue_pair_->issue(work); status != spi::kSuccess) {
      // The program was told that this is posted, so nothing may overtake it.
      queue_pair_->nd().Flush();
      on_failure(status);
      break;
    }
    ++issued;
  }
  drop_hold(issued);
  state_.store(State::kOpen);
}

void Connection::drop_hold(std::size_t issued) noexcept {
  queue_pair_->cancel_unissued(held_->all().subspan(issued));
  held_.reset();
  if (std::exchange(watching_, false)) queue_pair_->receive_completions().unwatch();
  domain_.lock().unshare();
}

}  // namespace ndverbs::core
