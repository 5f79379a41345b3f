#include "core/queue/shared_receive_queue.hpp"

#include "core/error.hpp"
#include "core/queue/completion_queue.hpp"

namespace ndverbs::core {

SharedReceiveQueue::SharedReceiveQueue(QueueGroup& group, const ProtectionDomain& pd,
                                       std::size_t depth, std::size_t sge)
    : depth_(depth), sge_(sge) {
  const Adapter& adapter = *group.adapter();
  const spi::AdapterInfo& info = adapter.info();
  if (info.max_shared_receive_queue_depth == 0) {
    fail(EOPNOTSUPP, "{} has no shared receive queues; give each endpoint its own receives",
         group.device().name);
  }
  if (depth == 0 || depth > info.max_shared_receive_queue_depth || sge > info.max_receive_sge) {
    fail(EINVAL, "a shared receive queue has 1 to {} receives of up to {} buffers, not {} of {}",
         info.max_shared_receive_queue_depth, info.max_receive_sge, depth, sge);
  }
  check(adapter.create_shared_queue(static_cast<ULONG>(depth), static_cast<ULONG>(sge), queue_),
        "create a shared receive queue");
  pd.add(adapter, *queue_);
  records_.resize(group.tracks_receives() ? depth : 0);
  for (Record& record : records_) record.next_free = std::exchange(first_free_, &record);
}

HRESULT SharedReceiveQueue::receive(void* context, const spi::Sge* sge, ULONG count) noexcept {
  const os::Guard guard(mutex_);
  if (records_.empty()) return queue_->Receive(context, sge, count);
  if (first_free_ == nullptr) return spi::kNoMoreEntries;
  const HRESULT status = queue_->Receive(first_free_, sge, count);
  if (status != spi::kSuccess) return status;
  Record& record = *std::exchange(first_free_, first_free_->next_free);
  record.context = context;
  record.capacity = capacity_of(sge, count);
  return status;
}

PendingRequest SharedReceiveQueue::retire(void* request_context) noexcept {
  const os::Guard guard(mutex_);
  auto* record = static_cast<Record*>(request_context);
  record->next_free = std::exchange(first_free_, record);
  return {record->context, Operation::kReceive, Report::kSignaled, record->capacity};
}

std::shared_ptr<Reservation> SharedReceiveQueue::room_in(CompletionQueue& queue) {
  const os::Guard guard(mutex_);
  std::erase_if(rooms_, [](const auto& entry) { return entry.second.expired(); });
  auto room = rooms_[&queue].lock();
  if (!room) rooms_[&queue] = room = std::make_shared<Reservation>(queue, depth());
  return room;
}

}  // namespace ndverbs::core
