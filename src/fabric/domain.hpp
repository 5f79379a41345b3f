#pragma once

#include "core/memory/protection_domain.hpp"
#include "core/queue/queue_group.hpp"
#include "fabric/fabric.hpp"
#include "fabric/msg/credits.hpp"

namespace ndverbs::fabric {

class Domain final : public fid_domain, public UseCounted {
 public:
  using Handle = fid_domain;

  Domain(Fabric& fabric, const fi_info& info, void* context);

  core::QueueGroup& core() noexcept { return core_; }
  core::ProtectionDomain& pd() noexcept { return pd_; }
  const core::Adapter& adapter() const noexcept { return *core_.adapter(); }
  const Fabric& fabric() const noexcept { return *fabric_; }

  SendCredits send_credits = nullptr;  // Set by ofi_rxm.

 private:
  void open_shared_receive(fi_rx_attr* attributes, fid_ep** opened, void* context);
  void open_completion_queue(fi_cq_attr* attributes, fid_cq** opened, void* context);
  void open_endpoint(fi_info* info, fid_ep** opened, void* context);
  int open_endpoint_with_flags(fi_info* info, fid_ep** opened, std::uint64_t flags, void* context);

  UseRef<Fabric> fabric_;
  core::QueueGroup core_;
  core::ProtectionDomain pd_;
};

}  // namespace ndverbs::fabric
