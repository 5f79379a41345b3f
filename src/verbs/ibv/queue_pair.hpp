// Reliable queue pairs. Only rdma_cm can connect one.
#pragma once

#include "core/cm/connection.hpp"
#include "verbs/ibv/completion_queue.hpp"
#include "verbs/ibv/shared_receive_queue.hpp"

namespace ndverbs::verbs {

// Guards rdma_cm's ids, and the pointers between them and queue pairs. No lock is taken before it.
inline os::Mutex id_mutex;

class CmId;

class QueuePair final : public ibv_qp {
 public:
  // Writes the granted sizes back to `attributes`.
  QueuePair(ProtectionDomain& own_pd, ibv_qp_init_attr& attributes);
  ~QueuePair();

  void modify(const ibv_qp_attr& attributes, int mask);
  void query(ibv_qp_attr& attributes, ibv_qp_init_attr& initial);
  // Called when the connection has ended, or could not be established.
  void on_ended(HRESULT cause) noexcept;

  core::Connection& connection() noexcept { return *connection_; }

  // For the data path.
  core::QueuePair& core() noexcept { return *queue_pair_; }
  ULONG nd_flags(unsigned send_flags) const noexcept {
    return nd_flags_[static_cast<std::uint8_t>(send_flags)];
  }
  bool has_immediates() const noexcept { return group_->adapter()->traits().has_immediates; }

  UnackedEvents unacked_events;
  CmId* id = nullptr;  // Under id_mutex.

 private:
  core::UseRef<ProtectionDomain> pd_;
  core::UseRef<CompletionQueue> sends_;
  core::UseRef<CompletionQueue> receives_;
  core::UseRef<SharedReceiveQueue> shared_;
  std::shared_ptr<core::QueueGroup> group_;
  bool signals_all_;
  std::atomic<bool> end_reported_{false};
  std::array<std::uint8_t, 256> nd_flags_{};  // Indexed by the low byte of send_flags.
  std::optional<core::QueuePair> queue_pair_;
  // Destroyed first, so that it reports nothing later.
  std::optional<core::Connection> connection_;
};

}  // namespace ndverbs::verbs
