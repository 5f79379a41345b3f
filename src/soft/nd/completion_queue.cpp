#include "soft/nd/completion_queue.hpp"

#include "soft/forked_child.hpp"
#include "soft/nd/queue_wait.hpp"

namespace ndverbs::soft {
namespace {

spi::ManaRequestType plain_mana_type(const Completion& completion) {
  using enum spi::ManaRequestType;
  if (completion.atomic == spi::AtomicKind::kCompareSwap) return spi::kManaCompareSwap;
  if (completion.atomic == spi::AtomicKind::kFetchAdd) return spi::kManaFetchAdd;
  if (completion.receive_kind == ReceiveInfo::Kind::kMessageWithImmediate)
    return kReceiveWithImmediate;
  if (completion.receive_kind == ReceiveInfo::Kind::kWriteWithImmediate)
    return kWriteWithImmediateArrived;
  constexpr spi::ManaRequestType kByPlainType[] = {kReceive,    kSend, kBind,
                                                   kInvalidate, kRead, kWrite};
  return kByPlainType[static_cast<std::size_t>(completion.type)];
}

spi::ManaRequestType mana_type(const Completion& completion) {
  const spi::ManaRequestType type = plain_mana_type(completion);
  if (completion.source_qpn == kNoSource) return type;
  return static_cast<spi::ManaRequestType>(static_cast<UINT32>(type) | spi::kManaDatagramBit |
                                           completion.source_qpn << spi::kManaSourceShift);
}

}  // namespace

CompletionQueue::CompletionQueue(Adapter& adapter, File file, ULONG depth, Affinity affinity)
    : OverlappedChild(adapter, std::move(file)),
      reactor_(adapter.stack().reactor()),
      affinity_(affinity),
      ring_(std::in_place, depth, static_cast<CompletionRing::Observer&>(*this)),
      overflow_timer_(reactor_, [this] {
        for (WorkQueues* const queues : users_) queues->abort(spi::kBufferOverflow);
      }) {}

CompletionQueue::~CompletionQueue() {
  const os::Guard guard(mutex());
  notify(spi::kCanceled);
  overflow_timer_.set(kNever);
  ring_.reset();
}

HRESULT CompletionQueue::QueryInterface(const GUID& iid, void** object) noexcept {
  if (iid == spi::IQueueWait::kIid) return create<QueueWait>(iid, object, *this);
  return query_with_immediates<spi::IND2CompletionQueue>(*this, iid, object);
}

HRESULT CompletionQueue::CancelOverlappedRequests() noexcept {
  const os::Guard guard(mutex());
  ring_->disarm();
  notify(spi::kCanceled);
  return spi::kSuccess;
}

HRESULT CompletionQueue::Resize(ULONG depth) noexcept {
  if (depth == 0 || depth > kMaxCompletionDepth) return spi::kInvalidParameter;
  const os::Guard guard(mutex());
  if (depth < ring_->size()) return spi::kBufferOverflow;
  return guarded([&] {
    ring_->resize(depth);
    return spi::kSuccess;
  });
}

HRESULT CompletionQueue::Notify(ULONG type, OVERLAPPED* overlapped) noexcept {
  using enum CompletionRing::Wake;
  static_assert(spi::kNotifyErrors == 0 && spi::kNotifyAny == 1 && spi::kNotifySolicited == 2);
  constexpr CompletionRing::Wake kWakes[] = {kOverflow, kAny, kSolicited};
  if (type >= std::size(kWakes)) return spi::kInvalidParameter1;
  if (overlapped == nullptr) return spi::kInvalidParameter2;

  const os::Guard guard(mutex());
  adapter().set_batching(nullptr);
  if (ring_->overflowed()) return spi::kBufferOverflow;
  // Notify never finishes inline: MS-MPI, with more than one adapter, would then sleep unarmed.
  const HRESULT status = notifications_.add(overlapped);
  if (status != spi::kPending) return status;
  if (ring_->arm(kWakes[type])) {
    on_wake();
  } else if (!std::exchange(has_dependant_, true)) {
    reactor_.add_dependant();
  } else {
    reactor_.resume_thread();
  }
  return spi::kPending;
}

HRESULT CompletionQueue::arm_sleeper() noexcept {
  const os::Guard guard(mutex());
  adapter().set_batching(nullptr);
  if (ring_->overflowed()) return spi::kBufferOverflow;
  sleeper_.arm();
  if (ring_->arm(CompletionRing::Wake::kAny)) on_wake();
  return spi::kSuccess;
}

void CompletionQueue::notify(HRESULT status) {
  if (std::exchange(has_dependant_, false)) reactor_.remove_dependant();
  notifications_.finish_all(status);
  sleeper_.fire();
}

template <class Deliver>
ULONG CompletionQueue::collect(ULONG capacity, Deliver deliver) {
  if (is_forked_child()) return 0;
  mutex().yield_to_waiters();
  const os::Guard guard(mutex());
  if (ring_->empty()) adapter().set_batching(nullptr);
  if (ring_->empty()) reactor_.poll();
  return ring_->take(capacity, deliver);
}

ULONG CompletionQueue::GetResults(spi::Result* results, ULONG capacity) noexcept {
  return collect(capacity, [this, results](std::uint32_t index, const Completion& completion) {
    if (completion.receive_kind != ReceiveInfo::Kind::kMessage &&
        !std::exchange(warned_of_immediate_, true)) [[unlikely]] {
      base::warn(
          "the peer sent immediate data, which GetResults cannot deliver. GetManaResults does");
    }
    results[index] = {completion.status, completion.bytes, completion.queue_pair_context,
                      completion.request_context, completion.type};
  });
}

ULONG CompletionQueue::GetManaResults(spi::ManaResult* results, ULONG capacity) noexcept {
  return collect(capacity, [results](std::uint32_t index, const Completion& completion) {
    results[index] = {
        completion.status,          completion.bytes,      completion.queue_pair_context,
        completion.request_context, mana_type(completion), completion.immediate};
  });
}

// The queue pair that caused the overflow is in the middle of its work, so a timer ends them all.
void CompletionQueue::on_overflow() {
  base::warn("a completion queue overflowed, which ends its connections");
  notify(spi::kBufferOverflow);
  overflow_timer_.set(Time{});
}

}  // namespace ndverbs::soft
