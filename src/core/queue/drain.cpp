// A verbs program may post to a queue pair that has ended, to learn that all before it has drained.
// These are the parts of QueuePair that keep such a drain marker behind the flushed requests,
// which a driver may report some time after Flush has returned.
#include "core/queue/queue_pair.hpp"

namespace ndverbs::core {
namespace {

// A marker never reaches the wire, so it needs neither buffers nor a target.
WorkRequest work_of(const PendingRequest& marker) noexcept { return {.posted = marker}; }

}  // namespace

// Until the flush the driver would send a marker, or reset a connection that it is closing.
HRESULT QueuePair::post_marker(const PendingRequest& marker) noexcept {
  if (is_flushed_) return issue_marker(marker);
  if (markers_.size() == sizes().tx_depth) return spi::kNoMoreEntries;
  try {
    markers_.push_back(marker);
  } catch (const std::bad_alloc&) {
    return spi::kNoMoreEntries;
  }
  return spi::kSuccess;
}

// Fails only while the send queue is full.
HRESULT QueuePair::issue_marker(const PendingRequest& marker) noexcept {
  const WorkRequest work = work_of(marker);
  drain_all();
  if (was_established_) {
    const HRESULT status = issue(work);
    if (status == spi::kSuccess || status == spi::kNoMoreEntries) return status;
  }
  cancel_unissued({&work, 1});
  return spi::kSuccess;
}

void QueuePair::set_flushed() noexcept {
  const os::Guard data(transmit_lock_.mutex());
  is_flushed_ = true;
  for (const PendingRequest& marker : std::exchange(markers_, {})) {
    const WorkRequest work = work_of(marker);
    if (issue_marker(marker) != spi::kSuccess) cancel_unissued({&work, 1});
  }
}

}  // namespace ndverbs::core
