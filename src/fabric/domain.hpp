#pragma once

#include "core/memory/protection_domain.hpp"
#include "core/queue/queue_group.hpp"
#include "fabric/fabric.hpp"
#include "fabric/msg/credits.hpp"
#include "fabric/rxm/atomic_targets.hpp"

namespace ndverbs::fabric {

// A domain serves the endpoint type of the fi_info that it was opened with.
class Domain final : public fid_domain, public UseCounted {
 public:
  using Handle = fid_domain;

  Domain(Fabric& fabric, const fi_info& info, void* context);

  core::QueueGroup& core() noexcept { return core_; }
  core::ProtectionDomain& pd() noexcept { return pd_; }
  const core::Adapter& adapter() const noexcept { return *core_.adapter(); }
  const Fabric& fabric() const noexcept { return *fabric_; }
  bool is_rdm() const noexcept { return is_rdm_; }
  // Whether each FI_EP_RDM endpoint has a thread of its own.
  bool has_automatic_progress() const noexcept { return has_automatic_progress_; }
  bool is_thread_safe() const noexcept { return core_.is_thread_safe() || has_automatic_progress_; }
  rxm::AtomicTargets& atomic_targets() noexcept { return atomic_targets_; }

  SendCredits send_credits = nullptr;  // Set by ofi_rxm.

 private:
  void open_address_vector(fi_av_attr* attributes, fid_av** opened, void* context);
  void open_counter(fi_cntr_attr* attributes, fid_cntr** opened, void* context);
  void open_shared_receive(fi_rx_attr* attributes, fid_ep** opened, void* context);
  void open_completion_queue(fi_cq_attr* attributes, fid_cq** opened, void* context);
  void open_endpoint(fi_info* info, fid_ep** opened, void* context);
  int open_endpoint_with_flags(fi_info* info, fid_ep** opened, std::uint64_t flags, void* context);

  UseRef<Fabric> fabric_;
  core::QueueGroup core_;
  core::ProtectionDomain pd_;
  bool is_rdm_;
  bool has_automatic_progress_;
  rxm::AtomicTargets atomic_targets_;
};

}  // namespace ndverbs::fabric
