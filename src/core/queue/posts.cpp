// QueuePair's slow path for posts, and its RDMA Reads: the program's, and those that confirm a
// delivery.
#include <algorithm>

#include "base/log.hpp"
#include "core/queue/queue_pair.hpp"

namespace ndverbs::core {

HRESULT QueuePair::post_slow(WorkRequest work) noexcept {
  switch (state()) {
    case State::kReady: return tracks_requests_ ? post_tracked(work) : issue(work);
    case State::kDeferring: return gate_->defer(work);
    case State::kError:
      return tracks_requests_ ? spi::kConnectionInvalid : post_marker(work.posted);
    case State::kInit: break;
  }
  return spi::kConnectionInvalid;
}

// With a limit of 0 a driver would accept a Read, and then end the connection.
bool QueuePair::check_reads(const char* purpose) noexcept {
  if (ord_.load() != 0) return true;
  if (!std::exchange(warned_of_no_reads_, true)) {
    base::warn("cannot {}: this connection has a limit of 0 RDMA reads, set by the peer or by us",
               purpose);
  }
  return false;
}

HRESULT QueuePair::issue_atomic(WorkRequest work) noexcept {
  if (!check_reads("post an atomic")) return spi::kNotSupported;
  const bool adds = work.posted.operation == Operation::kFetchAdd;
  return verbs_->PostAtomic(work.posted.context, work.sge, work.sge_count, work.remote_address,
                            adapter_.convert_key(work.remote_key), work.flags,
                            {adds ? spi::AtomicKind::kFetchAdd : spi::AtomicKind::kCompareSwap,
                             work.compare_add, work.swap});
}

HRESULT QueuePair::post_read(WorkRequest work) noexcept {
  if (!check_reads("read")) return spi::kNotSupported;
  // iWARP cards read into one buffer, so a vector becomes several reads, of which the last reports.
  const ULONG max = std::max<ULONG>(adapter_.info().max_read_sge, 1);
  if (work.sge_count > max && !tracks_requests_) return spi::kDataOverrun;
  const std::size_t pieces = (work.sge_count + max - 1) / max;
  if (pieces > sizes().tx_depth) return spi::kDataOverrun;
  if (pieces > 1 && !has_transmit_room(pieces)) return spi::kNoMoreEntries;
  while (work.sge_count > max) {
    WorkRequest piece = work;
    piece.sge_count = max;
    piece.posted.report = Report::kWithLastPiece;
    if (const HRESULT status = post_slow(piece); status != spi::kSuccess) return status;
    for (const spi::Sge& buffer : std::span(work.sge, max)) work.remote_address += buffer.length;
    work.sge += max;
    work.sge_count -= max;
    work.flags &= ~spi::kOpReadFence;
  }
  return post_slow(work);
}

// InfiniBand and RoCE complete a request on the peer's acknowledgement. iWARP has none, but the
// peer answers a Read only after it has placed all that came before.
HRESULT QueuePair::post_confirmed(WorkRequest work) noexcept {
  const Traits& traits = adapter_.traits();
  if (!traits.may_be_iwarp()) return post_slow(work);
  if (!check_reads("confirm that the peer has a request")) return spi::kNotSupported;
  work.posted.report = Report::kAfterRead;
  // The Read follows the request at once, so that it never waits behind a later Send that has no
  // receive. In a queue of one, the queue pair posts it when the request has finished.
  const bool reads_now = sizes().tx_depth > 1;
  if (!has_transmit_room(reads_now ? 2 : 1)) return spi::kNoMoreEntries;
  WorkRequest read = kConfirmingRead;
  read.flags = work.flags & spi::kOpMore;
  if (reads_now && traits.batches_sends) work.flags |= spi::kOpMore;
  const HRESULT status = post_slow(work);
  // If the Read cannot be posted now, await_confirmation() tries again and reports the failure.
  if (status == spi::kSuccess && reads_now) post_slow(read);
  return status;
}

}  // namespace ndverbs::core
