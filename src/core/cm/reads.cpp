// The parts of Connection that post RDMA Reads: the program's, and those that confirm a delivery.
#include <algorithm>

#include "base/log.hpp"
#include "core/cm/connection.hpp"

namespace ndverbs::core {

// With a limit of 0 a driver would accept a Read, and then end the connection.
bool Connection::check_reads(const char* purpose) noexcept {
  if (outbound_reads_.load() != 0) return true;
  if (!std::exchange(told_of_no_reads_, true)) {
    base::warn("cannot {}: this connection has a limit of 0 RDMA reads, set by the peer or by us",
               purpose);
  }
  return false;
}

HRESULT Connection::post_read(WorkRequest work) noexcept {
  if (!check_reads("read")) return spi::kNotSupported;
  // iWARP cards read into one buffer, so a vector becomes several reads, of which the last reports.
  const ULONG max = std::max<ULONG>(group_.adapter()->info().max_read_sge, 1);
  if (work.sge_count > max && !group_.tracks_requests()) return spi::kDataOverrun;
  const std::size_t pieces = (work.sge_count + max - 1) / max;
  if (pieces > sizes().tx_depth) return spi::kDataOverrun;
  if (pieces > 1 && !queue_pair_->has_transmit_room(pieces)) return spi::kNoMoreEntries;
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
HRESULT Connection::post_confirmed(WorkRequest work) noexcept {
  const Traits& traits = group_.adapter()->traits();
  if (!traits.may_be_iwarp()) return post_slow(work);
  if (!check_reads("confirm that the peer has a request")) return spi::kNotSupported;
  work.posted.report = Report::kAfterRead;
  // The Read follows the request at once, so that it never waits behind a later Send that has no
  // receive. In a queue of one, the queue pair posts it when the request has finished.
  const bool reads_now = sizes().tx_depth > 1;
  if (!queue_pair_->has_transmit_room(reads_now ? 2 : 1)) return spi::kNoMoreEntries;
  WorkRequest read = kConfirmingRead;
  read.flags = work.flags & spi::kOpMore;
  if (reads_now && traits.batches_sends) work.flags |= spi::kOpMore;
  const HRESULT status = post_slow(work);
  // If the Read cannot be posted now, that later attempt reports the failure.
  if (status == spi::kSuccess && reads_now) post_slow(read);
  return status;
}

}  // namespace ndverbs::core
