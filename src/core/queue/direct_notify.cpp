#include "core/queue/direct_notify.hpp"

#include "os/request_event.hpp"
#include "spi/queue_wait.hpp"

namespace ndverbs::core {
namespace {

// On the software adapter the sleeping thread also does the I/O.
class QueueWaitNotify final : public DirectNotify {
 public:
  QueueWaitNotify(std::shared_ptr<const Adapter> adapter, spi::Ref<spi::IQueueWait> queue)
      : DirectNotify(std::move(adapter)), queue_(std::move(queue)) {}

  bool arm() noexcept override { return queue_->Arm() == spi::kSuccess; }
  bool has_fired() noexcept override { return queue_->HasFired(); }
  bool wait(os::Deadline deadline) noexcept override {
    return queue_->Wait(os::milliseconds_until(deadline));
  }
  void interrupt() noexcept override { queue_->Interrupt(); }

 private:
  spi::Ref<spi::IQueueWait> queue_;
};

// On a card it is ND's Notify, with an event in place of the completion port.
class EventNotify final : public DirectNotify {
 public:
  EventNotify(std::shared_ptr<const Adapter> adapter, spi::IND2CompletionQueue& queue,
              std::unique_ptr<os::RequestEvent> request)
      : DirectNotify(std::move(adapter)), queue_(&queue), request_(std::move(request)) {
    queue.AddRef();
  }

  // The CompletionQueue has cancelled the request.
  ~EventNotify() override {
    if (status_ == spi::kPending) queue_->GetOverlappedResult(request_->get(), 1);
  }

  bool arm() noexcept override {
    const os::Guard guard(mutex_);
    collect();
    if (status_ == spi::kSuccess || status_ == spi::kCanceled)
      status_ = queue_->Notify(spi::kNotifyAny, request_->get());
    return status_ == spi::kSuccess || status_ == spi::kPending;
  }

  bool has_fired() noexcept override {
    const os::Guard guard(mutex_);
    collect();
    return status_ != spi::kPending;
  }

  bool wait(os::Deadline deadline) noexcept override {
    if (!has_fired()) request_->wait(deadline);
    return true;
  }

  void interrupt() noexcept override { request_->interrupt(); }

 private:
  void collect() noexcept {
    if (status_ == spi::kPending) status_ = queue_->GetOverlappedResult(request_->get(), 0);
  }

  spi::Ref<spi::IND2CompletionQueue> queue_;
  std::unique_ptr<os::RequestEvent> request_;
  os::Mutex mutex_;
  HRESULT status_ = spi::kSuccess;
};

}  // namespace

std::shared_ptr<DirectNotify> DirectNotify::create(std::shared_ptr<const Adapter> adapter,
                                                   spi::IND2CompletionQueue& queue) {
  if (auto waits = spi::query<spi::IQueueWait>(queue))
    return std::make_shared<QueueWaitNotify>(std::move(adapter), std::move(waits));
  if (auto request = os::RequestEvent::create())
    return std::make_shared<EventNotify>(std::move(adapter), queue, std::move(request));
  return nullptr;
}

}  // namespace ndverbs::core
