// The parts of QueuePair by which a Connection moves it from state to state.
#include <algorithm>

#include "core/queue/queue_pair.hpp"

namespace ndverbs::core {

void QueuePair::set_failure_handler(FailureHandler* handler) noexcept {
  const os::Guard data(group_.lock().mutex());
  failure_handler_ = handler;
}

void QueuePair::limit_reads(const ReadLimits& limits) noexcept {
  ird_.store(std::min(ird_.load(), limits.inbound));
  ord_.store(std::min(ord_.load(), limits.outbound));
}

void QueuePair::defer_sends(DeferredSends room, FirstSendGate::Grace grace) noexcept {
  const os::Guard data(group_.lock().mutex());
  gate_.emplace(*this, std::move(room), grace);
  state_.store(State::kDeferring);
}

FirstSendGate::Grace QueuePair::set_established() noexcept {
  const os::Guard data(group_.lock().mutex());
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
  const os::Guard data(group_.lock().mutex());
  if (gate_) open_gate();
}

void QueuePair::set_error() noexcept {
  const os::Guard data(group_.lock().mutex());
  state_.store(State::kError);
  gate_.reset();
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
  if (failure_handler_ != nullptr && state() != State::kError) failure_handler_->on_failure(status);
}

}  // namespace ndverbs::core
