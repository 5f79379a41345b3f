#include "verbs/ibv/completion_queue.hpp"

namespace ndverbs::verbs {
namespace {

// A queue that is armed directly is checked this often.
constexpr std::chrono::milliseconds kCheckInterval(5);
// A thread sleeps directly for at most this many checks, and then on the descriptor. Only there can
// it be cancelled, or find that the program has made the descriptor non-blocking.
constexpr unsigned kChecksForSleeper = 20;

int checked_depth(const core::QueueGroup& group, int size) {
  const ULONG max = group.adapter()->info().max_completion_queue_depth;
  if (size < 1 || static_cast<ULONG>(size) > max) {
    fail(EINVAL, "a completion queue has 1 to {} entries, not {}", max, size);
  }
  return size;
}

}  // namespace

CompletionQueue::CompletionQueue(Context& owner, int size, void* user_context,
                                 ibv_comp_channel* events)
    : ibv_cq{&owner, events, user_context}, group_(owner.group()) {
  cqe = checked_depth(*group_, size);
  if (events != nullptr) channel_.bind(ours<CompletionChannel>(events));
  queue_.emplace(*group_, size, [this] { on_wake(); });
  if (channel_) direct_check_.emplace([this] { check_direct(); });
}

CompletionQueue::~CompletionQueue() {
  if (!channel_) return;
  CompletionEvents& events = *channel_->events;
  if (direct_check_) direct_check_->stop();
  os::Lock lock(events.mutex());
  events.end_direct(*this);
  lock.unlock();
  queue_.reset();
  lock.lock();
  events.withdraw([this](const CompletionQueue* unread) { return unread == this; });
  unacked_events_.await_all(lock);
}

void CompletionQueue::acknowledge_events(unsigned count) noexcept {
  if (!channel_) return;
  const os::Guard guard(channel_->events->mutex());
  unacked_events_.acknowledge(count);
}

int CompletionQueue::request_event(bool solicited_only) noexcept {
  const os::Guard data(queue_->lock().mutex());
  bool may_arm_directly = false;
  if (channel_) {
    const os::Guard guard(channel_->events->mutex());
    CompletionEvents& events = *channel_->events;
    if (events.is_direct(*this)) {
      if (!events.direct_has_fired()) return 0;
      deliver_event();
    }
    armed_ = true;
    may_arm_directly = !solicited_only && events.may_arm_directly();
  }
  if (may_arm_directly && arm_directly()) return 0;
  return core::error_number(queue_->arm(solicited_only ? spi::kNotifySolicited : spi::kNotifyAny));
}

bool CompletionQueue::arm_directly() noexcept {
  auto notify = queue_->direct_notify();
  if (!notify || !notify->arm()) return false;
  CompletionEvents& events = *channel_->events;
  os::Lock lock(events.mutex());
  if (!armed_) return true;  // An earlier notification has just given the event.
  if (!events.may_arm_directly()) {
    lock.unlock();
    queue_->arm();
    lock.lock();
    if (notify->has_fired()) deliver_event();
    return true;
  }
  events.begin_direct(*this, std::move(notify));
  checks_since_arming_ = 0;
  if (!std::exchange(is_checking_, true)) direct_check_->set(os::Clock::now() + kCheckInterval);
  return true;
}

void CompletionQueue::check_direct() noexcept {
  const os::Guard data(queue_->lock().mutex());
  os::Lock lock(channel_->events->mutex());
  if (!is_direct_overdue()) return;
  CompletionEvents& events = *channel_->events;
  if (!events.has_direct_sleeper()) events.note_absence();
  lock.unlock();
  // The ordinary notification is armed before the direct one is given up, so none is missed.
  queue_->arm();
  lock.lock();
  if (events.is_direct(*this) && events.direct_has_fired()) deliver_event();
  events.end_direct(*this);
}

// Asks for another check unless the queue is overdue, or has not been armed directly of late.
bool CompletionQueue::is_direct_overdue() noexcept {
  const CompletionEvents& events = *channel_->events;
  const bool is_direct = events.is_direct(*this);
  const unsigned checks = is_direct && events.has_direct_sleeper() ? kChecksForSleeper : 1;
  is_checking_ = checks_since_arming_++ < checks;
  if (is_checking_) direct_check_->set(os::Clock::now() + kCheckInterval);
  return is_direct && !is_checking_;
}

void CompletionQueue::on_wake() noexcept {
  if (!channel_) return;
  const os::Guard guard(channel_->events->mutex());
  deliver_event();
}

void CompletionQueue::deliver_event() noexcept {
  if (!std::exchange(armed_, false)) return;
  channel_->events->end_direct(*this);
  if (unread_events_++ == 0) channel_->events->put(item_);
}

CompletionQueue& CompletionQueue::next_event(CompletionChannel& channel) {
  const auto events = channel.events;
  os::Lock lock(events->mutex());
  CompletionQueue* direct = nullptr;
  auto item = events->take(lock, direct);
  if (direct != nullptr) {
    direct->armed_ = false;
    direct->unacked_events_.issue();
    return *direct;
  }
  CompletionQueue& queue = *item.front();
  queue.unacked_events_.issue();
  if (--queue.unread_events_ != 0) {
    events->put(item);
  } else {
    queue.item_ = std::move(item);
  }
  return queue;
}

}  // namespace ndverbs::verbs

using namespace ndverbs;
using namespace ndverbs::verbs;

ibv_comp_channel* ibv_create_comp_channel(ibv_context* context) {
  return returning_pointer([&] { return new CompletionChannel(ours<Context>(context)); });
}

int ibv_destroy_comp_channel(ibv_comp_channel* channel) {
  return destroy_unused<CompletionChannel>(channel);
}

ibv_cq* ibv_create_cq(ibv_context* context, int size, void* user_context, ibv_comp_channel* channel,
                      int vector) {
  return returning_pointer([&] {
    if (vector != 0) fail(EINVAL, "comp_vector is {}; there is only 0", vector);
    return new CompletionQueue(ours<Context>(context), size, user_context, channel);
  });
}

// Only the reported size changes: the real capacity grows with the queue pairs that use the queue.
int ibv_resize_cq(ibv_cq* cq, int size) {
  return returning_errno(
      [&] { cq->cqe = checked_depth(*ours<CompletionQueue>(cq).group(), size); });
}

int ibv_destroy_cq(ibv_cq* cq) { return destroy_unused<CompletionQueue>(cq); }

int ibv_get_cq_event(ibv_comp_channel* channel, ibv_cq** cq, void** user_context) {
  return returning_minus_one([&] {
    *cq = &CompletionQueue::next_event(ours<CompletionChannel>(channel));
    *user_context = (*cq)->cq_context;
  });
}

void ibv_ack_cq_events(ibv_cq* cq, unsigned count) {
  if (core::leaves_objects_alone()) return;
  static_cast<CompletionQueue*>(cq)->acknowledge_events(count);
}
