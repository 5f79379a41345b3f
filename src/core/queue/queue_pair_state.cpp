// The parts of QueuePair by which a Connection moves it from state to state.
#include <algorithm>

#include "core/queue/queue_pair.hpp"

namespace ndverbs::core {

void QueuePair::set_observer(Observer* observer) noexcept {
  const BothLocks locks = lock_both();
  observer_ = observer;
}

void QueuePair::limit_reads(const ReadLimits& limits) noexcept {
  ird_.store(std::min(ird_.load(), limits.inbound));
  ord_.store(std::min(ord_.load(), limits.outbound));
}

void QueuePair::defer_sends(DeferredSends room, FirstSendGate::Grace grace) noexcept {
  const BothLocks locks = lock_both();
  gate_.emplace(*this, std::move(room), grace);
  state_.store(State::kDeferring);
}

FirstSendGate::Grace QueuePair::set_established() noexcept {
  const BothLocks locks = lock_both();
  was_established_ = true;
  if (!gate_) {
    state_.store(State::kReady);
    return {};
  }
  gate_->on_established();
  if (!gate_->may_open()) return gate_->grace();
  open_gate();
  return {};
}

void QueuePair::stop_deferring() noexcept {
  const BothLocks locks = lock_both();
  if (gate_) open_gate();
}

void QueuePair::set_error() noexcept {
  const BothLocks locks = lock_both();
  state_.store(State::kError);
  gate_.reset();
}

void QueuePair::reset() noexcept {
  const BothLocks locks = lock_both();
  closing_ = true;
  verbs_->Reset();
  drain_all();
  closing_ = was_established_ = is_flushed_ = has_received_ = receives_take_fast_path_ = false;
  markers_.clear();
  ird_ = ord_ = ReadLimits::kUnstated;
  state_.store(State::kInit);
}

// The caller has only the receive queue's lock. Waiting here for the other could break their order,
// so if another thread has it, the dispatcher opens the gate.
void QueuePair::on_first_message() noexcept {
  os::Lock transmit(transmit_lock_.mutex(), std::defer_lock);
  if (&transmit_lock_ == &receive_lock_ || transmit.try_lock()) {
    open_gate();
  } else {
    observer_->on_first_message();
  }
}

void QueuePair::open_gate() noexcept {
  if (const HRESULT status = gate_->issue_all(); status != spi::kSuccess) {
    // The program was told that the request is posted, so no later one may overtake it.
    nd().Flush();
    report_failure(status);
  }
  gate_.reset();
  state_.store(State::kReady);
}

void QueuePair::report_failure(HRESULT status) noexcept {
  if (observer_ != nullptr && state() != State::kError) observer_->on_failure(status);
}

}  // namespace ndverbs::core
