// Completion queues and their channels.
#pragma once

#include "core/queue/completion_queue.hpp"
#include "verbs/alarm.hpp"
#include "verbs/ibv/completion_events.hpp"
#include "verbs/ibv/context.hpp"
#include "verbs/ibv/extended_tail.hpp"

namespace ndverbs::verbs {

struct CompletionChannel final : ibv_comp_channel, core::UseCounted {
  explicit CompletionChannel(Context& owner) : ibv_comp_channel{&owner} { fd = events->fd(); }

  std::shared_ptr<CompletionEvents> events = std::make_shared<CompletionEvents>();
};

class CompletionQueue final : public ibv_cq,
                              private ExtendedTail<ibv_cq, ibv_cq_ex>,
                              public core::UseCounted {
 public:
  CompletionQueue(Context& owner, int size, void* user_context, ibv_comp_channel* events);
  ~CompletionQueue();

  const std::shared_ptr<core::QueueGroup>& group() const noexcept { return group_; }
  core::CompletionQueue& core() noexcept { return *queue_; }

  int request_event(bool solicited_only) noexcept;
  static CompletionQueue& next_event(CompletionChannel& channel);
  void acknowledge_events(unsigned count) noexcept;

  // The completion that ibv_start_poll or ibv_next_poll took. The lock is held until ibv_end_poll.
  os::Mutex current_mutex;
  ibv_wc current{};

 private:
  void on_wake() noexcept;
  void check_direct() noexcept;
  bool arm_directly() noexcept;
  // These two are called with the channel's mutex held.
  void deliver_event() noexcept;
  bool is_direct_overdue() noexcept;

  std::shared_ptr<core::QueueGroup> group_;
  core::UseRef<CompletionChannel> channel_;
  // Under the channel's mutex. One item stands in the channel for all of this queue's unread
  // events.
  UnackedEvents unacked_events_;
  bool armed_ = false;
  std::size_t unread_events_ = 0;
  std::list<CompletionQueue*> item_{this};
  bool is_checking_ = false;
  unsigned checks_since_arming_ = 0;
  // These two are destroyed first, so that their handlers cannot run later.
  std::optional<core::CompletionQueue> queue_;
  std::optional<Alarm> direct_check_;
};

ibv_cq_ex* create_cq_ex(ibv_context* context, ibv_cq_init_attr_ex* attributes);

}  // namespace ndverbs::verbs
