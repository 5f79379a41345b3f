// Shared receive queues.
#pragma once

#include "core/queue/shared_receive_queue.hpp"
#include "verbs/ibv/context.hpp"

namespace ndverbs::verbs {

class SharedQueue final : public ibv_srq, public core::Usable {
 public:
  SharedQueue(ProtectionDomain& group, const ibv_srq_init_attr& attributes);
  ~SharedQueue();

  const std::shared_ptr<core::Domain>& domain() const noexcept { return domain_; }
  os::Mutex& data_mutex() const noexcept { return domain_->lock().mutex(); }
  core::SharedReceiveQueue& core() noexcept { return queue_; }
  ibv_srq_attr attributes() const noexcept;

  // Asks for one event, when fewer receives than `limit` are left.
  void set_limit(std::uint32_t limit);

  Receipts receipts;

 private:
  void on_limit(HRESULT status) noexcept;

  core::Use<ProtectionDomain> group_;
  std::shared_ptr<core::Domain> domain_;
  core::SharedReceiveQueue queue_;
  std::atomic<std::uint32_t> limit_{0};
  core::Request limit_reached_;
};

}  // namespace ndverbs::verbs
