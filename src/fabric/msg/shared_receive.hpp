// A shared receive context.
#pragma once

#include "core/queue/shared_receive_queue.hpp"
#include "fabric/domain.hpp"

namespace ndverbs::fabric {

class SharedReceive final : public fid_ep, public UseCounted {
 public:
  using Handle = fid_ep;

  SharedReceive(Domain& domain, const fi_rx_attr& attributes, void* context);

  Domain& domain() const noexcept { return *domain_; }
  core::SharedReceiveQueue& core() noexcept { return queue_; }

 private:
  UseRef<Domain> domain_;
  core::SharedReceiveQueue queue_;
};

}  // namespace ndverbs::fabric
