// Shared receive queues.
#pragma once

#include "core/queue/shared_receive_queue.hpp"
#include "verbs/ibv/context.hpp"

namespace ndverbs::verbs {

class SharedReceiveQueue final : public ibv_srq, public core::UseCounted {
 public:
  SharedReceiveQueue(ProtectionDomain& own_pd, const ibv_srq_init_attr& attributes);
  ~SharedReceiveQueue();

  const std::shared_ptr<core::QueueGroup>& group() const noexcept { return group_; }
  core::SharedReceiveQueue& core() noexcept { return queue_; }
  ibv_srq_attr attributes() const noexcept;

  // Asks for one event, when fewer receives than `limit` are left.
  void set_limit(std::uint32_t limit);

  UnackedEvents unacked_events;

 private:
  void on_limit(HRESULT status) noexcept;

  core::UseRef<ProtectionDomain> pd_;
  std::shared_ptr<core::QueueGroup> group_;
  core::SharedReceiveQueue queue_;
  std::atomic<std::uint32_t> limit_{0};
  core::OverlappedRequest limit_reached_;
};

}  // namespace ndverbs::verbs
