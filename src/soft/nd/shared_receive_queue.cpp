#include "soft/nd/shared_receive_queue.hpp"

namespace ndverbs::soft {

SharedReceiveQueue::SharedReceiveQueue(Adapter& adapter, File file, ReceiveQueueSize size,
                                       ULONG threshold, Affinity affinity)
    : OverlappedChild(adapter, std::move(file)), affinity_(affinity), receives_(size) {
  set_threshold(threshold);
}

SharedReceiveQueue::~SharedReceiveQueue() {
  const os::Guard guard(mutex());
  notifications_.finish_all(spi::kCanceled);
  receives_.reset();
}

HRESULT SharedReceiveQueue::CancelOverlappedRequests() noexcept {
  const os::Guard guard(mutex());
  notifications_.finish_all(spi::kCanceled);
  return spi::kSuccess;
}

// Zero leaves a value as it is.
HRESULT SharedReceiveQueue::Modify(ULONG depth, ULONG threshold) noexcept {
  if (depth > kMaxSharedQueueDepth) return spi::kInvalidParameter;
  const os::Guard guard(mutex());
  if (depth != 0 && depth < receives_->size()) return spi::kBufferOverflow;
  return guarded([&] {
    if (depth != 0) receives_->resize(depth);
    if (threshold != 0) set_threshold(threshold);
    if (receives_->is_low()) notifications_.finish_all(spi::kSuccess);
    return spi::kSuccess;
  });
}

HRESULT SharedReceiveQueue::Notify(OVERLAPPED* overlapped) noexcept {
  if (overlapped == nullptr) return spi::kInvalidParameter;
  const os::Guard guard(mutex());
  return receives_->is_low() ? spi::kSuccess : notifications_.add(overlapped);
}

HRESULT SharedReceiveQueue::Receive(void* context, const spi::Sge* sges, ULONG count) noexcept {
  if (sges == nullptr && count != 0) return spi::kInvalidParameter2;
  const os::Guard guard(mutex());
  return receives_->post(context, {sges, count});
}

void SharedReceiveQueue::set_threshold(ULONG threshold) {
  receives_->watch_level(threshold, [this] { notifications_.finish_all(spi::kSuccess); });
}

}  // namespace ndverbs::soft
