#include "verbs/ibv/completion_queue.hpp"

namespace ndverbs::verbs {
namespace {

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
}

CompletionQueue::~CompletionQueue() {
  queue_.reset();
  os::Lock lock(event_mutex);
  if (channel_)
    channel_->events->withdraw([this](const CompletionQueue* unread) { return unread == this; });
  unacked_events.await_all(lock);
}

int CompletionQueue::request_event(bool solicited_only) noexcept {
  {
    const os::Guard guard(event_mutex);
    armed_ = static_cast<bool>(channel_);
  }
  const os::Guard data(queue_->lock().mutex());
  return core::error_number(queue_->arm(solicited_only ? spi::kNotifySolicited : spi::kNotifyAny));
}

void CompletionQueue::on_wake() noexcept {
  const os::Guard guard(event_mutex);
  if (std::exchange(armed_, false) && unread_events_++ == 0) channel_->events->put(item_);
}

CompletionQueue& CompletionQueue::next_event(CompletionChannel& channel) {
  const auto events = channel.events;
  os::Lock lock(event_mutex);
  auto item = events->take(lock);
  CompletionQueue& queue = *item.front();
  queue.unacked_events.issue();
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
  const os::Guard guard(event_mutex);
  static_cast<CompletionQueue*>(cq)->unacked_events.acknowledge(count);
}
