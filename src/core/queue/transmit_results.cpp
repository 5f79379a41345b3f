// The parts of QueuePair for requests whose completion depends on another's result: the pieces of
// a split read, and requests that wait for a zero-length Read to show that the peer has them.
#include "core/queue/completion_queue.hpp"
#include "core/queue/queue_pair.hpp"

namespace ndverbs::core {

void QueuePair::finish_transmit(PendingRequest posted, HRESULT status) noexcept {
  if (posted.report == Report::kConfirmation) {
    report_unconfirmed(status);
    return;
  }
  // The connection has ended, so the Read that earlier requests wait for will fail too.
  if (status != spi::kSuccess) report_unconfirmed(spi::kCanceled);
  if (piece_failure_ != spi::kSuccess) status = std::exchange(piece_failure_, spi::kSuccess);
  if (posted.report == Report::kWithLastPiece) {
    piece_failure_ = status;
  } else if (posted.report == Report::kAfterRead && status == spi::kSuccess) {
    await_confirmation(posted);
  } else {
    report(posted, status, transmit_room_.queue());
  }
}

void QueuePair::await_confirmation(const PendingRequest& posted) noexcept {
  unconfirmed_.push(posted);
  if (unconfirmed_.size() > 1) return;
  // Completions keep their order, so all that lies before the Read waits for it as well.
  for (std::size_t index = 0; index < transmits_.size(); ++index) {
    Report& later = transmits_[index].report;
    if (later == Report::kConfirmation) return;
    if (later == Report::kSignaled) later = Report::kAfterRead;
  }
  // The Read was put off, and now takes the place that this request has left.
  const HRESULT status = closing_ ? spi::kCanceled : post_into_room(kConfirmingRead);
  if (status == spi::kSuccess) return;
  if (!closing_) report_failure(status);
  report_unconfirmed(status == spi::kConnectionInvalid ? spi::kCanceled : status);
}

// A failed Read does not say which request the peer refused, so each that it covers fails.
void QueuePair::report_unconfirmed(HRESULT status) noexcept {
  while (!unconfirmed_.empty()) report(unconfirmed_.pop(), status, transmit_room_.queue());
  unconfirmed_.clear();
}

}  // namespace ndverbs::core
