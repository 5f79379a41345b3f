#pragma once

#include "soft/nd/completion_queue.hpp"
#include "spi/queue_wait.hpp"

namespace ndverbs::soft {

// A completion queue's spi::IQueueWait.
class QueueWait final : public Child<spi::IQueueWait> {
 public:
  explicit QueueWait(CompletionQueue& queue) : Child(queue.adapter()), queue_(add_ref(queue)) {}

  HRESULT Arm() noexcept override { return queue_->arm_sleeper(); }
  bool HasFired() noexcept override { return queue_->sleeper().has_fired(); }
  bool Wait(int milliseconds) noexcept override {
    os::Lock lock(mutex());
    return queue_->sleeper().sleep(lock, os::deadline_after(milliseconds));
  }
  void Interrupt() noexcept override {
    const os::Guard guard(mutex());
    queue_->sleeper().interrupt();
  }

 private:
  Ref<CompletionQueue> queue_;
};

}  // namespace ndverbs::soft
