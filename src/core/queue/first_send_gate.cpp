#include "core/queue/first_send_gate.hpp"

#include "core/queue/completion_queue.hpp"

namespace ndverbs::core {

// ND shows the first message only as a receive's result, and the program may not be polling for it.
// So the dispatcher drains that completion queue, and shares both locks, while the gate exists.
FirstSendGate::FirstSendGate(QueuePair& queue_pair, DeferredSends room, Grace grace) noexcept
    : queue_pair_(queue_pair), deferred_(std::move(room)), grace_(grace) {
  queue_pair_.transmit_lock().share();
  queue_pair_.receive_lock().share();
  if (awaits_first_message()) queue_pair_.receive_completions().watch();
}

FirstSendGate::~FirstSendGate() {
  queue_pair_.cancel_unissued(deferred_.all().subspan(issued_));
  if (awaits_first_message()) queue_pair_.receive_completions().unwatch();
  queue_pair_.transmit_lock().unshare();
  queue_pair_.receive_lock().unshare();
}

HRESULT FirstSendGate::defer(const WorkRequest& work) noexcept {
  const HRESULT status = deferred_.add(work);
  if (status == spi::kSuccess) queue_pair_.track(work.posted);
  return status;
}

bool FirstSendGate::may_open() const noexcept {
  return is_established_ && (!awaits_first_message() || queue_pair_.has_received_);
}

HRESULT FirstSendGate::issue_all() noexcept {
  for (const WorkRequest& work : deferred_.all()) {
    if (const HRESULT status = queue_pair_.issue(work); status != spi::kSuccess) return status;
    ++issued_;
  }
  return spi::kSuccess;
}

}  // namespace ndverbs::core
