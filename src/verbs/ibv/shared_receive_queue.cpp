#include "verbs/ibv/shared_receive_queue.hpp"

namespace ndverbs::verbs {

SharedReceiveQueue::SharedReceiveQueue(ProtectionDomain& own_pd,
                                       const ibv_srq_init_attr& attributes)
    : ibv_srq{own_pd.context, attributes.srq_context, &own_pd},
      pd_(own_pd),
      group_(own_pd.owner().group()),
      queue_(*group_, own_pd.keys, attributes.attr.max_wr, std::max(attributes.attr.max_sge, 1U)),
      limit_reached_(group_->adapter()->dispatcher(),
                     [this](HRESULT status) { on_limit(status); }) {}

SharedReceiveQueue::~SharedReceiveQueue() {
  {
    os::Lock control(core::control_mutex);
    queue_.nd().CancelOverlappedRequests();
    limit_reached_.reap(control);
  }
  pd_->owner().settle_events(unacked_events);
}

ibv_srq_attr SharedReceiveQueue::attributes() const noexcept {
  return {static_cast<std::uint32_t>(queue_.depth()), static_cast<std::uint32_t>(queue_.sge()),
          limit_.load()};
}

void SharedReceiveQueue::set_limit(std::uint32_t limit) {
  if (limit > queue_.depth())
    fail(EINVAL, "srq_limit {} is above max_wr {}", limit, queue_.depth());
  const os::Guard control(core::control_mutex);
  limit_.store(limit);
  if (limit == 0) return;
  core::check(queue_.nd().Modify(static_cast<ULONG>(queue_.depth()), limit), "set srq_limit");
  limit_reached_.start(queue_.nd(),
                       [&](OVERLAPPED* request) { return queue_.nd().Notify(request); });
}

void SharedReceiveQueue::on_limit(HRESULT status) noexcept {
  if (status != spi::kSuccess || limit_.exchange(0) == 0) return;
  pd_->owner().report({{.srq = this}, IBV_EVENT_SRQ_LIMIT_REACHED}, &unacked_events);
}

}  // namespace ndverbs::verbs

using namespace ndverbs;
using namespace ndverbs::verbs;

ibv_srq* ibv_create_srq(ibv_pd* pd, ibv_srq_init_attr* attributes) {
  return returning_pointer([&] {
    auto* queue = new SharedReceiveQueue(ours<ProtectionDomain>(pd),
                                         core::required(attributes, "srq_init_attr"));
    attributes->attr.max_sge = queue->attributes().max_sge;
    return queue;
  });
}

int ibv_modify_srq(ibv_srq* srq, ibv_srq_attr* attributes, int mask) {
  return returning_errno([&] {
    if ((mask & ~IBV_SRQ_LIMIT) != 0)
      fail(EOPNOTSUPP, "a shared receive queue cannot be resized; create it at its full size");
    if (mask != 0)
      ours<SharedReceiveQueue>(srq).set_limit(core::required(attributes, "srq_attr").srq_limit);
  });
}

int ibv_query_srq(ibv_srq* srq, ibv_srq_attr* attributes) {
  return returning_errno(
      [&] { core::required(attributes, "srq_attr") = ours<SharedReceiveQueue>(srq).attributes(); });
}

int ibv_destroy_srq(ibv_srq* srq) { return destroy_unused<SharedReceiveQueue>(srq); }
