// ibv_modify_qp and ibv_query_qp.
#include "verbs/cm/id.hpp"
#include "verbs/ibv/gid_table.hpp"
#include "verbs/ibv/transitions.hpp"

namespace ndverbs::verbs {
namespace {

spi::Service service_of(ibv_qp_type type) noexcept {
  if (type == IBV_QPT_UD) return spi::Service::kUd;
  return type == IBV_QPT_UC ? spi::Service::kUc : spi::Service::kRc;
}

spi::AccessAttributes access_in(const ibv_qp_attr& attributes) noexcept {
  const auto right = [&](unsigned flag, ULONG granted) -> ULONG {
    return (attributes.qp_access_flags & flag) != 0 ? granted : 0;
  };
  return {right(IBV_ACCESS_REMOTE_READ, spi::kMrRemoteRead) |
              right(IBV_ACCESS_REMOTE_WRITE, spi::kMrRemoteWrite) |
              right(IBV_ACCESS_REMOTE_ATOMIC, spi::kMrRemoteAtomic),
          attributes.qkey, attributes.min_rnr_timer};
}

void check_depth(const char* name, std::uint8_t depth, ULONG max) {
  if (depth > max) fail(EINVAL, "{} is {}; the adapter allows {}", name, depth, max);
}

}  // namespace

// A connection can end, or be established, with no call from the program.
ibv_qp_state QueuePair::current_state() noexcept {
  const core::QueuePair::State now = queue_pair_->state();
  if (now == core::QueuePair::State::kError || (is_by_hand_ && queue_pair_->verbs()->HasEnded())) {
    state = IBV_QPS_ERR;
  } else if (now != core::QueuePair::State::kInit && !is_moved_by_program) {
    state = IBV_QPS_RTS;
  }
  return state;
}

void QueuePair::modify(const ibv_qp_attr& attributes, int mask) {
  const ibv_qp_state from = current_state();
  const ibv_qp_state next = (mask & IBV_QP_STATE) != 0 ? attributes.qp_state : from;
  const bool takes_cm_path = qp_type == IBV_QPT_RC && from == IBV_QPS_INIT && next == IBV_QPS_RTR &&
                             (mask & IBV_QP_DEST_QPN) != 0 && attributes.dest_qp_num == kQpnFromCm;
  if (next == IBV_QPS_ERR || next == IBV_QPS_RESET)
    check_transition(qp_type, from, next, attributes, mask);
  if (next == IBV_QPS_ERR) {
    connection_->disconnect();
    // While a disconnect is pending the queue pair may still take shared receives, so its id calls
    // on_ended after the flush.
    if (!connection_->is_disconnecting()) on_ended(spi::kCanceled);
  } else if (next == IBV_QPS_RESET) {
    if (from != IBV_QPS_RESET || !connection_->is_idle() || queue_pair_->verbs() != nullptr)
      reset();
  } else if (takes_cm_path || is_moved_by_program) {
    // These are the attributes of rdma_init_qp_attr. The adapter has its own, so only the state
    // counts.
    check_transition(qp_type, from, next, attributes, mask);
    is_moved_by_program = true;
  } else if (queue_pair_->verbs() != nullptr && (id == nullptr || qp_type != IBV_QPT_RC) &&
             connection_->is_idle()) {
    modify_by_hand(from, next, attributes, mask);
  } else {
    modify_for_cm(from, next, mask);
  }
  state = next;
}

void QueuePair::modify_for_cm(ibv_qp_state from, ibv_qp_state next, int mask) const {
  // The adapter chooses these attributes itself, so they are ignored. Programs set them on queue
  // pairs that rdma_cm connects, and work without them.
  constexpr int kIgnored = IBV_QP_STATE | IBV_QP_CUR_STATE | IBV_QP_ACCESS_FLAGS |
                           IBV_QP_PKEY_INDEX | IBV_QP_PORT | IBV_QP_MIN_RNR_TIMER | IBV_QP_TIMEOUT |
                           IBV_QP_RETRY_CNT | IBV_QP_RNR_RETRY;
  const bool initialises = from == IBV_QPS_RESET && next == IBV_QPS_INIT;
  if ((mask & ~kIgnored) == 0 && (next == from || initialises)) return;
  if (from == IBV_QPS_ERR) fail(EINVAL, "a queue pair can go from ERR only to RESET");
  device().require_verbs_queue_pairs("queue pairs connected by hand");
  fail(EINVAL, "rdma_cm connects this queue pair; to connect one by hand, use ibv_create_qp");
}

void QueuePair::modify_by_hand(ibv_qp_state from, ibv_qp_state next, const ibv_qp_attr& changes,
                               int mask) {
  check_transition(qp_type, from, next, changes, mask);
  ibv_qp_attr merged = attributes_;
  merge_attributes(merged, changes, mask);
  const spi::AdapterInfo& info = group_->adapter()->info();
  check_depth("max_rd_atomic", merged.max_rd_atomic, info.max_outbound_read_limit);
  check_depth("max_dest_rd_atomic", merged.max_dest_rd_atomic, info.max_inbound_read_limit);
  if (next != IBV_QPS_INIT)
    core::check(queue_pair_->verbs()->SetAccess(access_in(merged)), "set a queue pair's access");
  if (from == IBV_QPS_INIT && next == IBV_QPS_RTR) start_receiving(merged);
  if (from == IBV_QPS_RTR && next == IBV_QPS_RTS) start_sending(merged);
  attributes_ = merged;
}

void QueuePair::start_receiving(const ibv_qp_attr& attributes) {
  spi::IVerbsQueuePair& pair = *queue_pair_->verbs();
  spi::ReceiveAttributes receiving;
  if (qp_type == IBV_QPT_UD) {
    // An address that cannot be used yet, as when IPv6 is still probing it, must not stop the
    // others.
    HRESULT status = spi::kInvalidAddress;
    for (const os::LocalAddress& local : gid_table(pd_->owner(), kPort)) {
      const HRESULT opened = pair.OpenAddress(local.address);
      if (status != spi::kSuccess) status = opened;
    }
    core::check(status, "receive datagrams");
  } else {
    if (attributes.path_mtu > mtu_of(device())) {
      fail(EINVAL, "path_mtu is {} bytes; the port's active_mtu is {}", 128 << attributes.path_mtu,
           128 << mtu_of(device()));
    }
    receiving = {path_of(pd_->owner(), attributes.ah_attr), attributes.dest_qp_num,
                 attributes.rq_psn, 128U << attributes.path_mtu};
  }
  core::check(pair.StartReceiving(service_of(qp_type), receiving), "move a queue pair to RTR");
  is_by_hand_ = true;
}

void QueuePair::start_sending(const ibv_qp_attr& attributes) {
  // rxe and ConnectX take a depth of 0 for 1.
  const UINT32 ord = std::max<UINT32>(attributes.max_rd_atomic, 1);
  core::check(queue_pair_->verbs()->StartSending({attributes.sq_psn, ord, attributes.timeout,
                                                  attributes.retry_cnt, attributes.rnr_retry}),
              "move a queue pair to RTS");
  // Core never sees a UD queue pair as ready, which keeps datagrams off the fast path for Sends.
  if (qp_type == IBV_QPT_UD) {
    sends_datagrams_.store(true);
    return;
  }
  queue_pair_->limit_reads({attributes.max_dest_rd_atomic, ord});
  queue_pair_->set_established();
}

void QueuePair::reset() {
  device().require_verbs_queue_pairs("way to reset a queue pair");
  if (id != nullptr && qp_type == IBV_QPT_RC)
    fail(EINVAL, "rdma_cm connects this queue pair; destroy its id before it is reset");
  sends_datagrams_.store(false);
  connection_.reset();
  queue_pair_->reset();
  connection_.emplace(*queue_pair_);
  attributes_ = {};
  is_by_hand_ = is_moved_by_program = false;
  end_reported_.store(false);
}

void QueuePair::query(ibv_qp_attr& attributes, ibv_qp_init_attr& initial) {
  attributes = attributes_;
  attributes.qp_state = attributes.cur_qp_state = current_state();
  attributes.cap = cap();
  attributes.port_num = kPort;
  if (attributes.path_mtu == 0) attributes.path_mtu = mtu_of(device());
  if (id != nullptr || queue_pair_->verbs() == nullptr || !connection_->is_idle()) {
    attributes.qp_access_flags =
        IBV_ACCESS_LOCAL_WRITE | IBV_ACCESS_REMOTE_WRITE | IBV_ACCESS_REMOTE_READ;
    if (queue_pair_->verbs() != nullptr) attributes.qp_access_flags |= IBV_ACCESS_REMOTE_ATOMIC;
  }
  if (!connection_->is_idle() && !is_by_hand_) {
    attributes.max_rd_atomic = static_cast<std::uint8_t>(queue_pair_->read_limits().outbound);
    attributes.max_dest_rd_atomic = static_cast<std::uint8_t>(queue_pair_->read_limits().inbound);
  }
  initial = {qp_context, send_cq, recv_cq, srq, attributes.cap, qp_type, signals_all_};
}

}  // namespace ndverbs::verbs

using namespace ndverbs;
using namespace ndverbs::verbs;

int ibv_modify_qp(ibv_qp* qp, ibv_qp_attr* attributes, int mask) {
  return returning_errno([&] {
    const os::Guard guard(id_mutex);
    ours<QueuePair>(qp).modify(core::required(attributes, "attr"), mask);
  });
}

int ibv_query_qp(ibv_qp* qp, ibv_qp_attr* attributes, int, ibv_qp_init_attr* initial) {
  return returning_errno([&] {
    const os::Guard guard(id_mutex);
    ours<QueuePair>(qp).query(core::required(attributes, "attr"),
                              core::required(initial, "init_attr"));
  });
}
