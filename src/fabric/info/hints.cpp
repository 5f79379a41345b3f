#include "fabric/info/hints.hpp"

#include <cstring>

#include "base/text.hpp"
#include "fabric/entry.hpp"

namespace ndverbs::fabric {
namespace {

std::string flag_names(std::uint64_t flags, fi_type type) {
  std::array<char, 512> text{};
  fi_tostr_r(text.data(), text.size(), &flags, type);
  return text[0] != '\0' ? text.data() : fmt::format("{:#x}", flags);
}

void need_flags(const char* field, std::uint64_t asked, std::uint64_t offered, fi_type type) {
  if ((asked & ~offered) == 0) return;
  fail(FI_ENODATA, "unsupported hint: {} asks for {}", field, flag_names(asked & ~offered, type));
}

void need_at_most(const char* field, std::size_t asked, std::size_t max) {
  if (asked > max)
    fail(FI_ENODATA, "unsupported hint: {} is {}; the maximum is {}", field, asked, max);
}

template <class Attributes>
struct Limit {
  const char* field;
  std::size_t Attributes::* member;
};

template <class Attributes>
void need_limits(const Attributes& asked, const Attributes& offered,
                 std::initializer_list<Limit<Attributes>> limits) {
  for (const auto& [field, member] : limits) need_at_most(field, asked.*member, offered.*member);
}

void need_name(const char* field, const char* asked, const std::string& offered) {
  if (asked == nullptr || base::equal_ignoring_case(asked, offered)) return;
  fail(FI_ENODATA, "unsupported hint: {} is '{}'; this adapter has '{}'", field, asked, offered);
}

// A kind of transfer with no direction means all of its directions. As in ofi_rxm, FI_ATOMIC and
// FI_DIRECTED_RECV are given only when they are asked for.
std::uint64_t granted_caps(std::uint64_t asked, std::uint64_t offered) {
  constexpr std::uint64_t kAlways = kDomainCaps | FI_MULTI_RECV | FI_SOURCE;
  if ((asked & ~kAlways) == 0) return offered & ~(FI_ATOMIC | FI_DIRECTED_RECV);
  if ((asked & (FI_MSG | FI_TAGGED)) != 0 && (asked & kMessageCaps) == 0) asked |= kMessageCaps;
  if ((asked & (FI_RMA | FI_ATOMIC)) != 0 && (asked & kRmaCaps) == 0) asked |= kRmaCaps;
  return (asked | kAlways) & offered;
}

void set_caps(InfoBuilder& builder, std::uint64_t caps) {
  builder.info.caps = caps;
  builder.tx.caps &= caps;
  builder.rx.caps &= caps;
}

// The target's program does atomics, so they keep no order with what the adapter does.
void allow_for_atomics(InfoBuilder& builder) {
  builder.tx.msg_order &=
      ~(FI_ORDER_RAR | FI_ORDER_RAW | FI_ORDER_WAR | FI_ORDER_WAW | FI_ORDER_SAR | FI_ORDER_SAW);
  builder.rx.msg_order = builder.tx.msg_order;
  builder.endpoint.max_order_raw_size = builder.endpoint.max_order_waw_size = 0;
}

void check_tx_hints(const InfoBuilder& builder, const fi_tx_attr& asked) {
  // As on Linux, the caps of the other direction are ignored.
  need_flags("tx_attr->caps", asked.caps, builder.tx.caps | builder.rx.caps | kDomainCaps,
             FI_TYPE_CAPS);
  need_flags("tx_attr->op_flags", asked.op_flags, builder.tx.op_flags, FI_TYPE_OP_FLAGS);
  need_flags("tx_attr->msg_order", asked.msg_order, builder.tx.msg_order, FI_TYPE_MSG_ORDER);
  need_flags("tx_attr->comp_order", asked.comp_order, builder.tx.comp_order, FI_TYPE_MSG_ORDER);
  need_limits(asked, builder.tx,
              {{"tx_attr->size", &fi_tx_attr::size},
               {"tx_attr->iov_limit", &fi_tx_attr::iov_limit},
               {"tx_attr->inject_size", &fi_tx_attr::inject_size},
               {"tx_attr->rma_iov_limit", &fi_tx_attr::rma_iov_limit}});
}

void check_rx_hints(const InfoBuilder& builder, const fi_rx_attr& asked) {
  need_flags("rx_attr->caps", asked.caps, builder.tx.caps | builder.rx.caps | kDomainCaps,
             FI_TYPE_CAPS);
  need_flags("rx_attr->op_flags", asked.op_flags, builder.rx.op_flags, FI_TYPE_OP_FLAGS);
  need_flags("rx_attr->msg_order", asked.msg_order, builder.rx.msg_order, FI_TYPE_MSG_ORDER);
  need_flags("rx_attr->comp_order", asked.comp_order, builder.rx.comp_order, FI_TYPE_MSG_ORDER);
  need_limits(
      asked, builder.rx,
      {{"rx_attr->size", &fi_rx_attr::size}, {"rx_attr->iov_limit", &fi_rx_attr::iov_limit}});
}

void apply_endpoint_hints(InfoBuilder& builder, const fi_ep_attr& asked) {
  if (asked.type != FI_EP_UNSPEC && asked.type != builder.endpoint.type) {
    fail(FI_ENODATA, "unsupported hint: ep_attr->type is {}; use FI_EP_MSG or FI_EP_RDM",
         flag_names(asked.type, FI_TYPE_EP_TYPE));
  }
  if (builder.is_rdm() && asked.mem_tag_format != 0)
    builder.endpoint.mem_tag_format = asked.mem_tag_format;
  // Linux's verbs provider accepts either protocol name on either kind of card.
  const bool is_verbs =
      asked.protocol == FI_PROTO_IWARP || asked.protocol == FI_PROTO_RDMA_CM_IB_RC;
  if (asked.protocol != FI_PROTO_UNSPEC &&
      !(builder.is_rdm() ? asked.protocol == FI_PROTO_RXM : is_verbs)) {
    fail(FI_ENODATA, "unsupported hint: ep_attr->protocol is {}",
         flag_names(asked.protocol, FI_TYPE_PROTOCOL));
  }
  need_at_most("ep_attr->protocol_version", asked.protocol_version,
               builder.endpoint.protocol_version);
  if (asked.tx_ctx_cnt == FI_SHARED_CONTEXT) {
    fail(FI_ENODATA, "unsupported hint: ep_attr->tx_ctx_cnt asks for a shared transmit context");
  }
  if (asked.rx_ctx_cnt == FI_SHARED_CONTEXT) {
    if (builder.domain.max_ep_srx_ctx == 0) {
      fail(FI_ENODATA, "unsupported hint: ep_attr->rx_ctx_cnt: the adapter has no shared queues");
    }
    builder.endpoint.rx_ctx_cnt = FI_SHARED_CONTEXT;
    builder.rx.size = builder.shared_receive_depth;
  }
  need_limits(asked, builder.endpoint,
              {{"ep_attr->max_msg_size", &fi_ep_attr::max_msg_size},
               {"ep_attr->max_order_raw_size", &fi_ep_attr::max_order_raw_size},
               {"ep_attr->max_order_war_size", &fi_ep_attr::max_order_war_size},
               {"ep_attr->max_order_waw_size", &fi_ep_attr::max_order_waw_size},
               {"ep_attr->tx_ctx_cnt", &fi_ep_attr::tx_ctx_cnt},
               {"ep_attr->rx_ctx_cnt", &fi_ep_attr::rx_ctx_cnt},
               {"ep_attr->auth_key_size", &fi_ep_attr::auth_key_size}});
}

void apply_mr_mode(InfoBuilder& builder, const fi_info& hints, std::uint32_t version) {
  const int asked = hints.domain_attr->mr_mode;
  const bool basic = asked == FI_MR_BASIC || (version < kModernApi && asked == FI_MR_UNSPEC);
  // FI_LOCAL_MR in `mode` stands for FI_MR_LOCAL when mr_mode has none of libfabric 1.5's bits.
  const bool by_mode = basic || asked == FI_MR_UNSPEC;
  const bool registers = by_mode ? (hints.mode & FI_LOCAL_MR) != 0 : (asked & FI_MR_LOCAL) != 0;
  const bool rma_target = (granted_caps(hints.caps, builder.info.caps) & kRmaTargetCaps) != 0;
  const bool has_target_bits = by_mode || (asked & kRmaTargetMrMode) == kRmaTargetMrMode;
  if (!registers || (!basic && (asked & (FI_MR_BASIC | FI_MR_SCALABLE)) != 0) ||
      (rma_target && !has_target_bits && (hints.caps & FI_RMA) != 0)) {
    fail(
        FI_ENODATA,
        "unsupported hint: domain_attr->mr_mode is {:#x}; it needs FI_MR_LOCAL, and for RMA also "
        "FI_MR_VIRT_ADDR, FI_MR_ALLOCATED and FI_MR_PROV_KEY; or else FI_MR_BASIC alone or 0, with "
        "FI_LOCAL_MR in mode",
        static_cast<unsigned>(asked));
  }
  if (by_mode) builder.info.mode |= FI_LOCAL_MR;
  if (basic) {
    builder.domain.mr_mode = FI_MR_BASIC;
  } else if (!has_target_bits) {
    builder.domain.mr_mode = FI_MR_LOCAL;
    builder.info.caps &= ~kRmaTargetCaps;
  }
}

// FI_EP_RDM registers local buffers itself, so only the target of RMA or atomics needs a mode.
void apply_rdm_mr_mode(InfoBuilder& builder, const fi_info& hints, std::uint32_t version) {
  const int asked = hints.domain_attr->mr_mode;
  if (asked == FI_MR_BASIC || (version < kModernApi && asked == FI_MR_UNSPEC)) {
    builder.domain.mr_mode = FI_MR_BASIC;
    return;
  }
  if ((asked & kRmaTargetMrMode) == kRmaTargetMrMode) return;
  if ((hints.caps & (FI_RMA | FI_ATOMIC)) != 0 &&
      (granted_caps(hints.caps, builder.info.caps) & kRmaTargetCaps) != 0) {
    fail(FI_ENODATA,
         "unsupported hint: domain_attr->mr_mode is {:#x}; RMA and atomics need FI_MR_VIRT_ADDR, "
         "FI_MR_ALLOCATED and FI_MR_PROV_KEY",
         static_cast<unsigned>(asked));
  }
  builder.domain.mr_mode = 0;
  builder.info.caps &= ~kRmaTargetCaps;
}

// A write with CQ data consumes one of the peer's receives, which the program must accept by
// setting the mode FI_RX_CQ_DATA.
void apply_cq_data(InfoBuilder& builder, const fi_info& hints) {
  const std::uint64_t modes = hints.mode | (hints.rx_attr != nullptr ? hints.rx_attr->mode : 0);
  const std::size_t asked = hints.domain_attr != nullptr ? hints.domain_attr->cq_data_size : 0;
  if (asked != 0 && builder.domain.cq_data_size == 0) {
    fail(FI_ENODATA,
         "unsupported hint: domain_attr->cq_data_size is {}; this adapter has no immediate data",
         asked);
  }
  need_at_most("domain_attr->cq_data_size", asked, builder.domain.cq_data_size);
  if (builder.is_rdm()) return;
  if ((hints.mode & FI_RX_CQ_DATA) == 0) builder.info.mode &= ~FI_RX_CQ_DATA;
  if ((modes & FI_RX_CQ_DATA) != 0) return;
  if (asked != 0)
    fail(FI_ENODATA, "unsupported hint: domain_attr->cq_data_size needs the mode FI_RX_CQ_DATA");
  builder.rx.mode = builder.domain.cq_data_size = 0;
}

void apply_domain_hints(InfoBuilder& builder, const fi_domain_attr& asked) {
  need_flags("domain_attr->caps", asked.caps, builder.domain.caps, FI_TYPE_CAPS);
  need_limits(asked, builder.domain,
              {{"domain_attr->cq_cnt", &fi_domain_attr::cq_cnt},
               {"domain_attr->ep_cnt", &fi_domain_attr::ep_cnt},
               {"domain_attr->tx_ctx_cnt", &fi_domain_attr::tx_ctx_cnt},
               {"domain_attr->rx_ctx_cnt", &fi_domain_attr::rx_ctx_cnt},
               {"domain_attr->max_ep_tx_ctx", &fi_domain_attr::max_ep_tx_ctx},
               {"domain_attr->max_ep_rx_ctx", &fi_domain_attr::max_ep_rx_ctx},
               {"domain_attr->max_ep_stx_ctx", &fi_domain_attr::max_ep_stx_ctx},
               {"domain_attr->max_ep_srx_ctx", &fi_domain_attr::max_ep_srx_ctx},
               {"domain_attr->cntr_cnt", &fi_domain_attr::cntr_cnt},
               {"domain_attr->mr_iov_limit", &fi_domain_attr::mr_iov_limit},
               {"domain_attr->mr_cnt", &fi_domain_attr::mr_cnt},
               {"domain_attr->auth_key_size", &fi_domain_attr::auth_key_size},
               {"domain_attr->max_err_data", &fi_domain_attr::max_err_data}});
  if (asked.resource_mgmt == FI_RM_ENABLED && builder.domain.resource_mgmt != FI_RM_ENABLED) {
    fail(FI_ENODATA,
         "unsupported hint: domain_attr->resource_mgmt is FI_RM_ENABLED, but a card may end the "
         "connection when a message finds no receive; if `ndverbs doctor` shows that this one does "
         "not, set NDVERBS_LATE_RECEIVES=on");
  }
  // The provider meets the strongest threading and progress models, and so any that is asked for.
  if (asked.threading != FI_THREAD_UNSPEC) builder.domain.threading = asked.threading;
  if (asked.data_progress != FI_PROGRESS_UNSPEC) builder.domain.data_progress = asked.data_progress;
  std::uint32_t control_progress = 0;  // libfabric 2 has a value that our enumeration lacks.
  std::memcpy(&control_progress, &asked.control_progress, sizeof control_progress);
  if (control_progress == FI_PROGRESS_MANUAL) builder.domain.control_progress = FI_PROGRESS_MANUAL;
  builder.domain.av_type = asked.av_type;
}

}  // namespace

void apply_hints(InfoBuilder& builder, const fi_info* hints, std::uint32_t version) {
  if (version < kModernApi) {
    builder.domain.mr_mode = FI_MR_BASIC;
    if (!builder.is_rdm()) builder.info.mode |= FI_LOCAL_MR;
  }
  if (hints == nullptr) {
    // op_flags are the defaults for each call, and FI_INJECT among them would forbid large sends.
    builder.tx.op_flags = builder.rx.op_flags = FI_COMPLETION;
    set_caps(builder, granted_caps(0, builder.info.caps) & ~FI_SOURCE);
    return;
  }
  if (builder.is_rdm() && (hints->caps & FI_ATOMIC) != 0) allow_for_atomics(builder);
  if (hints->ep_attr != nullptr) apply_endpoint_hints(builder, *hints->ep_attr);
  need_flags("caps", hints->caps, builder.info.caps, FI_TYPE_CAPS);
  if (hints->fabric_attr != nullptr) {
    need_name("fabric_attr->name", hints->fabric_attr->name, builder.fabric_name);
  }
  if (hints->domain_attr != nullptr) {
    apply_domain_hints(builder, *hints->domain_attr);
    (builder.is_rdm() ? apply_rdm_mr_mode : apply_mr_mode)(builder, *hints, version);
  }
  apply_cq_data(builder, *hints);
  if (hints->tx_attr != nullptr) check_tx_hints(builder, *hints->tx_attr);
  if (hints->rx_attr != nullptr) check_rx_hints(builder, *hints->rx_attr);

  builder.tx.op_flags = hints->tx_attr != nullptr ? hints->tx_attr->op_flags : 0;
  builder.rx.op_flags = hints->rx_attr != nullptr ? hints->rx_attr->op_flags : 0;
  set_caps(builder, granted_caps(hints->caps, builder.info.caps));
  builder.info.handle = hints->handle;
}

}  // namespace ndverbs::fabric
