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
    fail(FI_ENODATA, "unsupported hint: {} is {}; the most is {}", field, asked, max);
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

// FI_MSG or FI_RMA with no direction means all of its directions.
std::uint64_t granted_caps(std::uint64_t asked, std::uint64_t offered) {
  if ((asked & ~kDomainCaps) == 0) return offered;
  if ((asked & FI_MSG) != 0 && (asked & kMessageCaps) == 0) asked |= kMessageCaps;
  if ((asked & FI_RMA) != 0 && (asked & kRmaCaps) == 0) asked |= kRmaCaps;
  return (asked | kDomainCaps) & offered;
}

void check_tx_hints(const InfoBuilder& offer, const fi_tx_attr& asked) {
  // As on Linux, the caps of the other direction are ignored.
  need_flags("tx_attr->caps", asked.caps, offer.tx.caps | offer.rx.caps | kDomainCaps,
             FI_TYPE_CAPS);
  need_flags("tx_attr->op_flags", asked.op_flags, offer.tx.op_flags, FI_TYPE_OP_FLAGS);
  need_flags("tx_attr->msg_order", asked.msg_order, offer.tx.msg_order, FI_TYPE_MSG_ORDER);
  need_flags("tx_attr->comp_order", asked.comp_order, offer.tx.comp_order, FI_TYPE_MSG_ORDER);
  need_limits(asked, offer.tx,
              {{"tx_attr->size", &fi_tx_attr::size},
               {"tx_attr->iov_limit", &fi_tx_attr::iov_limit},
               {"tx_attr->inject_size", &fi_tx_attr::inject_size},
               {"tx_attr->rma_iov_limit", &fi_tx_attr::rma_iov_limit}});
}

void check_rx_hints(const InfoBuilder& offer, const fi_rx_attr& asked) {
  need_flags("rx_attr->caps", asked.caps, offer.tx.caps | offer.rx.caps | kDomainCaps,
             FI_TYPE_CAPS);
  need_flags("rx_attr->op_flags", asked.op_flags, offer.rx.op_flags, FI_TYPE_OP_FLAGS);
  need_flags("rx_attr->msg_order", asked.msg_order, offer.rx.msg_order, FI_TYPE_MSG_ORDER);
  need_flags("rx_attr->comp_order", asked.comp_order, offer.rx.comp_order, FI_TYPE_MSG_ORDER);
  need_limits(
      asked, offer.rx,
      {{"rx_attr->size", &fi_rx_attr::size}, {"rx_attr->iov_limit", &fi_rx_attr::iov_limit}});
}

void apply_endpoint_hints(InfoBuilder& offer, const fi_ep_attr& asked) {
  if (asked.type != FI_EP_UNSPEC && asked.type != FI_EP_MSG) {
    fail(FI_ENODATA, "unsupported hint: ep_attr->type is {}; only FI_EP_MSG is offered",
         flag_names(asked.type, FI_TYPE_EP_TYPE));
  }
  // Linux takes either name on either kind of card.
  if (asked.protocol != FI_PROTO_UNSPEC && asked.protocol != FI_PROTO_IWARP &&
      asked.protocol != FI_PROTO_RDMA_CM_IB_RC) {
    fail(FI_ENODATA, "unsupported hint: ep_attr->protocol is {}",
         flag_names(asked.protocol, FI_TYPE_PROTOCOL));
  }
  need_at_most("ep_attr->protocol_version", asked.protocol_version,
               offer.endpoint.protocol_version);
  if (asked.tx_ctx_cnt == FI_SHARED_CONTEXT) {
    fail(FI_ENODATA, "unsupported hint: ep_attr->tx_ctx_cnt asks for a shared transmit context");
  }
  if (asked.rx_ctx_cnt == FI_SHARED_CONTEXT) {
    if (offer.domain.max_ep_srx_ctx == 0) {
      fail(FI_ENODATA, "unsupported hint: ep_attr->rx_ctx_cnt: the adapter has no shared queues");
    }
    offer.endpoint.rx_ctx_cnt = FI_SHARED_CONTEXT;
    offer.rx.size = offer.shared_receive_depth;
  }
  need_limits(asked, offer.endpoint,
              {{"ep_attr->max_msg_size", &fi_ep_attr::max_msg_size},
               {"ep_attr->max_order_raw_size", &fi_ep_attr::max_order_raw_size},
               {"ep_attr->max_order_war_size", &fi_ep_attr::max_order_war_size},
               {"ep_attr->max_order_waw_size", &fi_ep_attr::max_order_waw_size},
               {"ep_attr->tx_ctx_cnt", &fi_ep_attr::tx_ctx_cnt},
               {"ep_attr->rx_ctx_cnt", &fi_ep_attr::rx_ctx_cnt},
               {"ep_attr->auth_key_size", &fi_ep_attr::auth_key_size}});
}

void apply_mr_mode(InfoBuilder& offer, const fi_info& hints, std::uint32_t version) {
  const int asked = hints.domain_attr->mr_mode;
  const bool basic = asked == FI_MR_BASIC || (version < kModernApi && asked == FI_MR_UNSPEC);
  // The old mode bit counts where mr_mode has no bits of the newer kind.
  const bool by_mode = basic || asked == FI_MR_UNSPEC;
  const bool registers = by_mode ? (hints.mode & FI_LOCAL_MR) != 0 : (asked & FI_MR_LOCAL) != 0;
  const bool rma_target = (granted_caps(hints.caps, offer.info.caps) & kRmaTargetCaps) != 0;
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
  if (by_mode) offer.info.mode |= FI_LOCAL_MR;
  if (basic) {
    offer.domain.mr_mode = FI_MR_BASIC;
  } else if (!has_target_bits) {
    offer.domain.mr_mode = FI_MR_LOCAL;
    offer.info.caps &= ~kRmaTargetCaps;
  }
}

// A write with CQ data uses up one of the peer's receives, and the program must say that it knows.
void apply_cq_data(InfoBuilder& offer, const fi_info& hints) {
  const std::uint64_t modes = hints.mode | (hints.rx_attr != nullptr ? hints.rx_attr->mode : 0);
  const std::size_t asked = hints.domain_attr != nullptr ? hints.domain_attr->cq_data_size : 0;
  if (asked != 0 && offer.domain.cq_data_size == 0) {
    fail(FI_ENODATA,
         "unsupported hint: domain_attr->cq_data_size is {}; this adapter has no immediate data",
         asked);
  }
  need_at_most("domain_attr->cq_data_size", asked, offer.domain.cq_data_size);
  if ((hints.mode & FI_RX_CQ_DATA) == 0) offer.info.mode &= ~FI_RX_CQ_DATA;
  if ((modes & FI_RX_CQ_DATA) != 0) return;
  if (asked != 0)
    fail(FI_ENODATA, "unsupported hint: domain_attr->cq_data_size needs the mode FI_RX_CQ_DATA");
  offer.rx.mode = offer.domain.cq_data_size = 0;
}

void apply_domain_hints(InfoBuilder& offer, const fi_domain_attr& asked) {
  need_flags("domain_attr->caps", asked.caps, offer.domain.caps, FI_TYPE_CAPS);
  need_limits(asked, offer.domain,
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
  if (asked.resource_mgmt == FI_RM_ENABLED && offer.domain.resource_mgmt != FI_RM_ENABLED) {
    fail(FI_ENODATA,
         "unsupported hint: domain_attr->resource_mgmt is FI_RM_ENABLED, but a card may end the "
         "connection when a message finds no receive; if `ndverbs doctor` shows that this one does "
         "not, set NDVERBS_LATE_RECEIVES=on");
  }
  // We meet the strongest of each model, and so any.
  if (asked.threading != FI_THREAD_UNSPEC) offer.domain.threading = asked.threading;
  if (asked.data_progress != FI_PROGRESS_UNSPEC) offer.domain.data_progress = asked.data_progress;
  std::uint32_t control_progress = 0;  // libfabric 2 has a value that our enumeration lacks.
  std::memcpy(&control_progress, &asked.control_progress, sizeof control_progress);
  if (control_progress == FI_PROGRESS_MANUAL) offer.domain.control_progress = FI_PROGRESS_MANUAL;
  offer.domain.av_type = asked.av_type;
}

}  // namespace

void apply_hints(InfoBuilder& offer, const fi_info* hints, std::uint32_t version) {
  if (version < kModernApi) {
    offer.domain.mr_mode = FI_MR_BASIC;
    offer.info.mode |= FI_LOCAL_MR;
  }
  if (hints == nullptr) {
    // These are defaults for each call, and FI_INJECT among them would forbid large sends.
    offer.tx.op_flags = FI_COMPLETION;
    return;
  }
  if (hints->ep_attr != nullptr) apply_endpoint_hints(offer, *hints->ep_attr);
  need_flags("caps", hints->caps, offer.info.caps, FI_TYPE_CAPS);
  if (hints->fabric_attr != nullptr) {
    need_name("fabric_attr->name", hints->fabric_attr->name, offer.fabric_name);
  }
  if (hints->domain_attr != nullptr) {
    apply_domain_hints(offer, *hints->domain_attr);
    apply_mr_mode(offer, *hints, version);
  }
  apply_cq_data(offer, *hints);
  if (hints->tx_attr != nullptr) check_tx_hints(offer, *hints->tx_attr);
  if (hints->rx_attr != nullptr) check_rx_hints(offer, *hints->rx_attr);

  offer.tx.op_flags = hints->tx_attr != nullptr ? hints->tx_attr->op_flags : 0;
  offer.rx.op_flags = hints->rx_attr != nullptr ? hints->rx_attr->op_flags : 0;
  offer.info.caps = granted_caps(hints->caps, offer.info.caps);
  offer.tx.caps &= offer.info.caps;
  offer.rx.caps &= offer.info.caps;
  offer.info.handle = hints->handle;
}

}  // namespace ndverbs::fabric
