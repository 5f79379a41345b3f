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

std::uint8_t nd_flags_of(unsigned flags) {
  return ((flags & IBV_SEND_FENCE) != 0 ? spi::kOpReadFence : 0) |
         ((flags & IBV_SEND_SIGNALED) == 0 ? spi::kOpSilentSuccess : 0) |
         ((flags & IBV_SEND_SOLICITED) != 0 ? spi::kOpSolicitEvent : 0) |
         ((flags & IBV_SEND_INLINE) != 0 ? spi::kOpInline : 0);
}

ibv_qp_type checked_type(const Device& device, ibv_qp_type type) {
  if (type == IBV_QPT_UC || type == IBV_QPT_UD) {
    device.require_verbs_queue_pairs("UC or UD queue pairs");
  } else if (type != IBV_QPT_RC) {
    unsupported("raw or XRC queue pairs", "use IBV_QPT_RC");
  }
  return type;
}

ibv_qp* publish(std::unique_ptr<QueuePair> pair) {
  const os::Guard guard(id_mutex);
  static_cast<Context&>(*pair->context).owner().queue_pairs[pair->qp_num] = pair.get();
  return pair.release();
}

}  // namespace

QueuePair::QueuePair(ProtectionDomain& own_pd, ibv_qp_init_attr& attributes)
    : ibv_qp{own_pd.context,     attributes.qp_context, &own_pd,
             attributes.send_cq, attributes.recv_cq,    attributes.srq},
      pd_(own_pd),
      sends_(static_cast<CompletionQueue&>(core::required(send_cq, "send_cq"))),
      receives_(static_cast<CompletionQueue&>(core::required(recv_cq, "recv_cq"))),
      group_(sends_->group()),
      signals_all_(attributes.sq_sig_all != 0) {
  qp_type = checked_type(device(), attributes.qp_type);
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
    queue_pair_.emplace(
        *group_,
        core::QueueSetup{own_pd.keys, granted, sends_->core(), receives_->core(),
                         shared_ ? &shared_->core() : nullptr, EINVAL, qp_type == IBV_QPT_UD});
  };
  const core::QueueSizes preferred = with_extra_inline(*group_->adapter(), sizes);
  try {
    open(preferred);
  } catch (const core::Error& error) {
    if (error.number() != ENOMEM || preferred == sizes) throw;
    open(sizes);
  }
  connection_.emplace(*queue_pair_);
  attributes.cap = cap();
  handle = qp_num = queue_pair_->number();
  state = IBV_QPS_RESET;
}

QueuePair::~QueuePair() {
  {
    const os::Guard guard(id_mutex);
    device().queue_pairs.erase(qp_num);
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

ibv_qp_cap QueuePair::cap() const noexcept {
  const core::QueueSizes& sizes = queue_pair_->sizes();
  const auto narrow = [](std::size_t size) { return static_cast<std::uint32_t>(size); };
  return {narrow(sizes.tx_depth), narrow(sizes.rx_depth), narrow(sizes.tx_sge),
          narrow(sizes.rx_sge), narrow(sizes.inline_size)};
}

const char* QueuePair::refusal_of(unsigned opcode) const noexcept {
  const core::Traits& traits = group_->adapter()->traits();
  const bool is_atomic =
      opcode == IBV_WR_ATOMIC_CMP_AND_SWP || opcode == IBV_WR_ATOMIC_FETCH_AND_ADD;
  const bool is_send = opcode == IBV_WR_SEND || opcode == IBV_WR_SEND_WITH_IMM;
  if (opcode > IBV_WR_ATOMIC_FETCH_AND_ADD)
    return "NetworkDirect has no windows, invalidation or offloads; use Send, RDMA Write and RDMA "
           "Read";
  if (!traits.has_immediates &&
      (opcode == IBV_WR_SEND_WITH_IMM || opcode == IBV_WR_RDMA_WRITE_WITH_IMM))
    return "this adapter has no immediate data; put the value in the message";
  if (is_atomic && !traits.has_verbs_queue_pairs)
    return "NetworkDirect has no atomics; software RoCE has them (NDVERBS_SOFT=roce)";
  if (qp_type == IBV_QPT_UD && !is_send) return "a UD queue pair can only send";
  if (qp_type == IBV_QPT_UC && (is_atomic || opcode == IBV_WR_RDMA_READ))
    return "a UC queue pair has no RDMA Read or atomics";
  return nullptr;
}

void QueuePair::extend(const ibv_qp_init_attr_ex& attributes) {
  if ((attributes.comp_mask & IBV_QP_INIT_ATTR_SEND_OPS_FLAGS) != 0)
    batch_ = std::make_unique<SendBatch>(*this, attributes.send_ops_flags);
}

ibv_qp_init_attr& plain_part(ibv_qp_init_attr_ex& attributes) {
  std::uint32_t mask =
      attributes.comp_mask & ~(IBV_QP_INIT_ATTR_PD | IBV_QP_INIT_ATTR_SEND_OPS_FLAGS);
  if ((mask & IBV_QP_INIT_ATTR_CREATE_FLAGS) != 0 && attributes.create_flags == 0)
    mask &= ~IBV_QP_INIT_ATTR_CREATE_FLAGS;
  if (mask != 0) unsupported("XRC, offloads or creation flags", "leave them out of comp_mask");
  return reinterpret_cast<ibv_qp_init_attr&>(attributes);
}

ibv_qp* create_qp_ex(ibv_context*, ibv_qp_init_attr_ex* attributes) {
  return returning_pointer([&] {
    ibv_qp_init_attr& plain = plain_part(core::required(attributes, "qp_init_attr"));
    if ((attributes->comp_mask & IBV_QP_INIT_ATTR_PD) == 0)
      fail(EINVAL, "comp_mask needs IBV_QP_INIT_ATTR_PD");
    auto pair = std::make_unique<QueuePair>(ours<ProtectionDomain>(attributes->pd), plain);
    pair->extend(*attributes);
    return publish(std::move(pair));
  });
}

}  // namespace ndverbs::verbs

using namespace ndverbs;
using namespace ndverbs::verbs;

ibv_qp* ibv_create_qp(ibv_pd* pd, ibv_qp_init_attr* attributes) {
  return returning_pointer([&] {
    return publish(std::make_unique<QueuePair>(ours<ProtectionDomain>(pd),
                                               core::required(attributes, "qp_init_attr")));
  });
}

ibv_qp_ex* ibv_qp_to_qp_ex(ibv_qp* qp) {
  auto& pair = static_cast<QueuePair&>(*qp);
  return pair.batch() != nullptr ? &pair.extended() : nullptr;
}

int ibv_destroy_qp(ibv_qp* qp) {
  return destroying([&] { delete &ours<QueuePair>(qp); });
}

// ND's in-order flag says only that the last byte is placed last, which is less than this call
// would promise.
int ibv_query_qp_data_in_order(ibv_qp*, ibv_wr_opcode, std::uint32_t) { return 0; }
