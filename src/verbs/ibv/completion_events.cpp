#include "verbs/ibv/completion_events.hpp"

#include "os/signals.hpp"

namespace ndverbs::verbs {

void CompletionEvents::put(Items& items) noexcept {
  EventChannel::put(items);
  if (has_sleeper_ && notify_) notify_->interrupt();
}

CompletionEvents::Items CompletionEvents::take(os::Lock& lock, CompletionQueue*& direct) {
  direct = await_direct(lock);
  if (direct != nullptr) return {};
  if (!empty()) return EventChannel::take(lock);
  ++takers_;
  const std::unique_ptr<std::atomic<unsigned>, void (*)(std::atomic<unsigned>*)> leave(
      &takers_, [](std::atomic<unsigned>* takers) { --*takers; });
  // The count stays at zero if the descriptor turns out to be non-blocking.
  const unsigned blocks = std::exchange(blocks_, 0);
  Items item = EventChannel::take(lock);
  blocks_ = std::min(blocks + 1, blocks_needed_);
  return item;
}

CompletionQueue* CompletionEvents::await_direct(os::Lock& lock) {
  while (queue_ != nullptr && !has_sleeper_) {
    if (notify_->has_fired()) {
      notify_.reset();
      return std::exchange(queue_, nullptr);
    }
    if (!empty()) break;
    auto notify = notify_;
    has_sleeper_ = true;
    lock.unlock();
    const bool undisturbed = notify->wait(os::kNever);
    notify.reset();  // This may be the adapter's last user, whose end needs the lock.
    lock.lock();
    has_sleeper_ = false;
    // A cancellation that came meanwhile must act here, and not in a later call's socket I/O.
    lock.unlock();
    os::act_on_cancellation();
    lock.lock();
    if (!undisturbed && os::has_interrupting_handler()) throw core::Error(EINTR, "");
  }
  return nullptr;
}

void CompletionEvents::begin_direct(CompletionQueue& queue,
                                    std::shared_ptr<core::DirectNotify> armed) noexcept {
  queue_ = &queue;
  notify_ = std::move(armed);
}

void CompletionEvents::end_direct(const CompletionQueue& queue) noexcept {
  if (!is_direct(queue)) return;
  if (has_sleeper_) notify_->interrupt();
  queue_ = nullptr;
  notify_.reset();
}

void CompletionEvents::note_absence() noexcept {
  constexpr unsigned kMostBlocksNeeded = 4096;
  blocks_ = 0;
  blocks_needed_ = std::min(2 * blocks_needed_, kMostBlocksNeeded);
}

}  // namespace ndverbs::verbs
