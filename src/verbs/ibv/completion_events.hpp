// The events of a completion channel.
//
// A program arms a queue before it shows whether it will call ibv_get_cq_event or poll the
// channel's descriptor. One that keeps blocking in the call gets its queue armed with a
// core::DirectNotify, which does not raise the descriptor. If the program then does not come, the
// queue's timer arms the ordinary notification after all.
#pragma once

#include "core/queue/direct_notify.hpp"
#include "verbs/event_channel.hpp"

namespace ndverbs::verbs {

class CompletionQueue;

// Callers hold mutex().
class CompletionEvents : private EventChannel<CompletionQueue*> {
 public:
  using EventChannel::fd;
  using EventChannel::Items;
  using EventChannel::withdraw;

  os::Mutex& mutex() noexcept { return mutex_; }

  void put(Items& items) noexcept;
  // Like EventChannel::take. An event that comes directly has no item, so it is returned in
  // `direct`, with an empty list.
  Items take(os::Lock& lock, CompletionQueue*& direct);

  // A direct event is taken first, so none may be asked for while an older event waits.
  bool may_arm_directly() const noexcept {
    return empty() && blocks_ >= blocks_needed_ && queue_ == nullptr && !has_sleeper_ &&
           takers_.load() == 0;
  }
  void begin_direct(CompletionQueue& queue, std::shared_ptr<core::DirectNotify> armed) noexcept;
  bool is_direct(const CompletionQueue& queue) const noexcept { return queue_ == &queue; }
  bool direct_has_fired() const noexcept { return notify_->has_fired(); }
  bool has_direct_sleeper() const noexcept { return has_sleeper_; }
  // Does nothing unless `queue` is armed directly.
  void end_direct(const CompletionQueue& queue) noexcept;
  // The program did not come for a direct event, so it needs more blocking calls for the next one.
  void note_absence() noexcept;

 private:
  CompletionQueue* await_direct(os::Lock& lock);

  os::Mutex mutex_;
  CompletionQueue* queue_ = nullptr;  // The one queue that is armed directly.
  std::shared_ptr<core::DirectNotify> notify_;
  bool has_sleeper_ = false;
  // Threads that wait on the descriptor. One that is cancelled there leaves without the lock.
  std::atomic<unsigned> takers_{0};
  unsigned blocks_ = 0;  // Calls that have blocked since the last that failed.
  unsigned blocks_needed_ = 16;
};

}  // namespace ndverbs::verbs
