#include "verbs/ibv/queue_pair.hpp"

#include "verbs/cm/id.hpp"

namespace ndverbs::verbs {
namespace {

// ND accepts no size of zero, and verbs may grant more than was asked for.
core::QueueSizes sizes_of(const ibv_qp_cap& cap) {
  return {std::max(cap.max_send_wr, 1U), std::max(cap.max_recv_wr, 1U),
          std::max(cap.max_send_sge, 1U), std::max(cap.max_recv_sge, 1U), cap.max_inline_data};
}

// Linux's drivers grant more max_inline_data than was asked for, and programs rely on it: siw gives
// 80 bytes, and rxe the size of the SGE list.
core::QueueSizes with_extra_inline(const core::Adapter& adapter, core::QueueSizes sizes) {
  const std::size_t usual = std::max<std::size_t>(80, sizes.tx_sge * sizeof(ibv_sge));
  sizes.inline_size =
      std::max(sizes.inline_size, std::min(usual, core::largest_sizes(adapter).inline_size));
  return sizes;
}

ibv_qp_cap cap_of(const core::QueueSizes& sizes) {
  const auto narrow = [](std::size_t size) { return static_cast<std::uint32_t>(size); };
  return {narrow(sizes.tx_depth), narrow(sizes.rx_depth), narrow(sizes.tx_sge),
          narrow(sizes.rx_sge), narrow(sizes.inline_size)};
}

std::uint8_t nd_flags_of(unsigned flags) {
  return ((flags & IBV_SEND_FENCE) != 0 ? spi::kOpReadFence : 0) |
         ((flags & IBV_SEND_SIGNALED) == 0 ? spi::kOpSilentSuccess : 0) |
         ((flags & IBV_SEND_SOLICITED) != 0 ? spi::kOpSolicitEvent : 0) |
         ((flags & IBV_SEND_INLINE) != 0 ? spi::kOpInline : 0);
}

ibv_qp_init_attr& reliable(ibv_qp_init_attr& attributes) {
  if (attributes.qp_type != IBV_QPT_RC) {
    unsupported("datagram, unreliable, raw or XRC queue pairs", "use IBV_QPT_RC");
  }
  return attributes;
}

}  // namespace

QueuePair::QueuePair(ProtectionDomain& own_pd, ibv_qp_init_attr& attributes)
    : ibv_qp{own_pd.context,
             reliable(attributes).qp_context,
             &own_pd,
             attributes.send_cq,
             attributes.recv_cq,
             attributes.srq},
      pd_(own_pd),
      sends_(static_cast<CompletionQueue&>(core::required(send_cq, "send_cq"))),
      receives_(static_cast<CompletionQueue&>(core::required(recv_cq, "recv_cq"))),
      group_(sends_->group()),
      signals_all_(attributes.sq_sig_all != 0) {
  if (srq != nullptr) shared_.bind(ours<SharedReceiveQueue>(srq));
  if (send_cq->context != context || recv_cq->context != context ||
      (shared_ && srq->context != context)) {
    fail(EINVAL, "a queue pair's protection domain and queues must all be of one context");
  }
  for (unsigned flags = 0; flags < nd_flags_.size(); ++flags) {
    nd_flags_[flags] = nd_flags_of(signals_all_ ? flags | IBV_SEND_SIGNALED : flags);
  }
  const core::QueueSizes sizes = sizes_of(attributes.cap);
  const auto open = [&](const core::QueueSizes& granted) {
    queue_pair_.emplace(*group_,
                        core::QueueSetup{own_pd.keys, granted, sends_->core(), receives_->core(),
                                         shared_ ? &shared_->core() : nullptr, EINVAL});
  };
  const core::QueueSizes preferred = with_extra_inline(*group_->adapter(), sizes);
  try {
    open(preferred);
  } catch (const core::Error& error) {
    if (error.number() != ENOMEM || preferred == sizes) throw;
    open(sizes);
  }
  connection_.emplace(*queue_pair_);
  attributes.cap = cap_of(queue_pair_->sizes());
  handle = qp_num = queue_pair_->number();
  state = IBV_QPS_RESET;
  qp_type = IBV_QPT_RC;
}

QueuePair::~QueuePair() {
  {
    const os::Guard guard(id_mutex);
    if (id != nullptr) {
      connection_->disconnect_and_report();
      id->detach();
    }
  }
  // An iWARP card's Disconnect may take a second, which must not hold up other ids.
  connection_.reset();
  queue_pair_.reset();
  pd_->owner().settle_events(unacked_events);
}

void QueuePair::on_ended(HRESULT cause) noexcept {
  if (end_reported_.exchange(true)) return;
  if (cause == spi::kDeviceRemoved) pd_->owner().report({{}, IBV_EVENT_DEVICE_FATAL}, nullptr);
  if (shared_) pd_->owner().report({{.qp = this}, IBV_EVENT_QP_LAST_WQE_REACHED}, &unacked_events);
}

void QueuePair::modify(const ibv_qp_attr& attributes, int mask) {
  // The adapter chooses these attributes itself, so they are ignored. Programs set them on queue
  // pairs that rdma_cm connects, and work without them.
  constexpr int kIgnored = IBV_QP_CUR_STATE | IBV_QP_ACCESS_FLAGS | IBV_QP_PKEY_INDEX |
                           IBV_QP_PORT | IBV_QP_MIN_RNR_TIMER | IBV_QP_TIMEOUT | IBV_QP_RETRY_CNT |
                           IBV_QP_RNR_RETRY;
  ibv_qp_attr now{};
  ibv_qp_init_attr initial{};
  query(now, initial);
  const ibv_qp_state next = (mask & IBV_QP_STATE) != 0 ? attributes.qp_state : now.qp_state;
  const bool initialises = now.qp_state == IBV_QPS_RESET && next == IBV_QPS_INIT;
  if (next == IBV_QPS_ERR) {
    connection_->disconnect();
    // While a disconnect is pending the queue pair may still take shared receives, so its id calls
    // on_ended after the flush.
    if (!connection_->is_disconnecting()) on_ended(spi::kCanceled);
  } else if ((mask & ~(IBV_QP_STATE | kIgnored)) != 0 || (next != now.qp_state && !initialises)) {
    unsupported("way to connect or reset a queue pair by hand",
                "use rdma_create_qp with rdma_connect or rdma_accept");
  }
  state = next;
}

void QueuePair::query(ibv_qp_attr& attributes, ibv_qp_init_attr& initial) {
  const core::QueuePair::State now = queue_pair_->state();
  if (now == core::QueuePair::State::kError) {
    state = IBV_QPS_ERR;
  } else if (now != core::QueuePair::State::kInit) {
    state = IBV_QPS_RTS;
  }
  attributes = {};
  attributes.qp_state = attributes.cur_qp_state = state;
  attributes.path_mtu = mtu_of(pd_->owner().owner());
  attributes.qp_access_flags =
      IBV_ACCESS_LOCAL_WRITE | IBV_ACCESS_REMOTE_WRITE | IBV_ACCESS_REMOTE_READ;
  attributes.cap = cap_of(queue_pair_->sizes());
  attributes.port_num = kPort;
  if (!connection_->is_idle()) {
    attributes.max_rd_atomic = static_cast<std::uint8_t>(queue_pair_->read_limits().outbound);
    attributes.max_dest_rd_atomic = static_cast<std::uint8_t>(queue_pair_->read_limits().inbound);
  }
  initial = {qp_context, send_cq, recv_cq, srq, attributes.cap, qp_type, signals_all_};
}

}  // namespace ndverbs::verbs

using namespace ndverbs;
using namespace ndverbs::verbs;

ibv_qp* ibv_create_qp(ibv_pd* pd, ibv_qp_init_attr* attributes) {
  return returning_pointer([&] {
    return new QueuePair(ours<ProtectionDomain>(pd), core::required(attributes, "qp_init_attr"));
  });
}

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

int ibv_destroy_qp(ibv_qp* qp) {
  return destroying([&] { delete &ours<QueuePair>(qp); });
}

// ND's in-order flag says only that the last byte is placed last, which is less than this call
// would promise.
int ibv_query_qp_data_in_order(ibv_qp*, ibv_wr_opcode, std::uint32_t) { return 0; }
