// Queue pairs. On a card and on iWARP they are RC, and only rdma_cm can connect one.
#pragma once

#include "core/cm/connection.hpp"
#include "verbs/ibv/completion_queue.hpp"
#include "verbs/ibv/send_batch.hpp"
#include "verbs/ibv/shared_receive_queue.hpp"

namespace ndverbs::verbs {

// Guards rdma_cm's ids, and the pointers between them and queue pairs. No lock is taken before it.
inline os::Mutex id_mutex;

// The dest_qp_num that rdma_init_qp_attr gives, since ND does not tell the peer's number. No RC
// queue pair has it, so it marks a queue pair that rdma_cm will connect.
inline constexpr std::uint32_t kQpnFromCm = 0;

class CmId;

class QueuePair final : public ibv_qp, private ExtendedTail<ibv_qp, ibv_qp_ex> {
 public:
  // Writes the granted sizes back to `attributes`.
  QueuePair(ProtectionDomain& own_pd, ibv_qp_init_attr& attributes);
  ~QueuePair();

  // Gives the queue pair the ibv_wr_* calls, if the attributes ask for them.
  void extend(const ibv_qp_init_attr_ex& attributes);
  ibv_qp_ex& extended() noexcept {
    return *reinterpret_cast<ibv_qp_ex*>(static_cast<ibv_qp*>(this));
  }
  SendBatch* batch() const noexcept { return batch_.get(); }
  ibv_qp_cap cap() const noexcept;
  // Says why the queue pair cannot post an opcode, or returns null.
  const char* refusal_of(unsigned opcode) const noexcept;

  // These three are called with id_mutex held.
  bool is_by_hand() const noexcept { return is_by_hand_; }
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
  bool sends_datagrams() const noexcept { return sends_datagrams_.load(); }

  UnackedEvents unacked_events;
  // Under id_mutex.
  CmId* id = nullptr;
  // rdma_cm connects the queue pair, but the program changes its state, as after rdma_init_qp_attr.
  bool is_moved_by_program = false;

 private:
  Device& device() const noexcept { return pd_->owner().owner(); }

  // In queue_pair_state.cpp.
  ibv_qp_state current_state() noexcept;
  void modify_for_cm(ibv_qp_state from, ibv_qp_state next, int mask) const;
  void modify_by_hand(ibv_qp_state from, ibv_qp_state next, const ibv_qp_attr& changes, int mask);
  void start_receiving(const ibv_qp_attr& attributes);
  void start_sending(const ibv_qp_attr& attributes);
  void reset();

  core::UseRef<ProtectionDomain> pd_;
  core::UseRef<CompletionQueue> sends_;
  core::UseRef<CompletionQueue> receives_;
  core::UseRef<SharedReceiveQueue> shared_;
  std::shared_ptr<core::QueueGroup> group_;
  bool signals_all_;
  std::atomic<bool> end_reported_{false};
  std::atomic<bool> sends_datagrams_{false};
  bool is_by_hand_ = false;   // ibv_modify_qp has brought it to RTR.
  ibv_qp_attr attributes_{};  // What ibv_modify_qp has set, unless rdma_cm connects the queue pair.
  std::unique_ptr<SendBatch> batch_;
  std::array<std::uint8_t, 256> nd_flags_{};  // Indexed by the low byte of send_flags.
  std::optional<core::QueuePair> queue_pair_;
  // Destroyed first, so that it reports nothing later.
  std::optional<core::Connection> connection_;
};

// Returns the plain attributes with which the extended ones begin, and throws for any others that
// we lack.
ibv_qp_init_attr& plain_part(ibv_qp_init_attr_ex& attributes);
ibv_qp* create_qp_ex(ibv_context* context, ibv_qp_init_attr_ex* attributes);

}  // namespace ndverbs::verbs
