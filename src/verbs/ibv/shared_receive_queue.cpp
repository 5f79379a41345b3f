#include "verbs/ibv/shared_receive_queue.hpp"

namespace ndverbs::verbs {

SharedQueue::SharedQueue(ProtectionDomain& group, const ibv_srq_init_attr& attributes)
    : ibv_srq{group.context, attributes.srq_context, &group},
      group_(group),
      domain_(group.owner().domain()),
      queue_(*domain_, group.keys, attributes.attr.max_wr, std::max(attributes.attr.max_sge, 1U)),
      limit_reached_(domain_->adapter()->dispatcher(),
                     [this](HRESULT status) { on_limit(status); }) {}

SharedQueue::~SharedQueue() {
  {
    os::Lock control(core::control_mutex);
    queue_.nd().CancelOverlappedRequests();
    limit_reached_.reap(control);
  }
  group_->owner().settle_events(receipts);
}

ibv_srq_attr SharedQueue::attributes() const noexcept {
  return {static_cast<std::uint32_t>(queue_.depth()), static_cast<std::uint32_t>(queue_.sge()),
          limit_.load()};
}

void SharedQueue::set_limit(std::uint32_t limit) {
  if (limit > queue_.depth())
    fail(EINVAL, "srq_limit {} is above max_wr {}", limit, queue_.depth());
  const os::Guard control(core::control_mutex);
  limit_.store(limit);
  if (limit == 0) return;
  core::check(queue_.nd().Modify(static_cast<ULONG>(queue_.depth()), limit), "set srq_limit");
  limit_reached_.start(queue_.nd(),
                       [&](OVERLAPPED* request) { return queue_.nd().Notify(request); });
}

void SharedQueue::on_limit(HRESULT status) noexcept {
  if (status != spi::kSuccess || limit_.exchange(0) == 0) return;
  group_->owner().report({{.srq = this}, IBV_EVENT_SRQ_LIMIT_REACHED}, &receipts);
}

}  // namespace ndverbs::verbs

using namespace ndverbs;
using namespace ndverbs::verbs;

ibv_srq* ibv_create_srq(ibv_pd* pd, ibv_srq_init_attr* attributes) {
  return returning_pointer([&] {
    auto* queue =
        new SharedQueue(ours<ProtectionDomain>(pd), core::required(attributes, "srq_init_attr"));
    attributes->attr.max_sge = queue->attributes().max_sge;
    return queue;
  });
}

int ibv_modify_srq(ibv_srq* srq, ibv_srq_attr* attributes, int mask) {
  return returning_errno([&] {
    if ((mask & ~IBV_SRQ_LIMIT) != 0)
      fail(EOPNOTSUPP, "a shared receive queue cannot be resized; create it at its full size");
    if (mask != 0)
      ours<SharedQueue>(srq).set_limit(core::required(attributes, "srq_attr").srq_limit);
  });
}

int ibv_query_srq(ibv_srq* srq, ibv_srq_attr* attributes) {
  return returning_errno(
      [&] { core::required(attributes, "srq_attr") = ours<SharedQueue>(srq).attributes(); });
}

int ibv_destroy_srq(ibv_srq* srq) { return destroy_unused<SharedQueue>(srq); }
