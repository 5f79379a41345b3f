// The attributes are those of Linux's verbs provider, less the atomics that ND lacks, and for
// FI_EP_RDM those of ofi_rxm over it. Ranks of an MPI job choose their protocol by them.
#include "fabric/info/info_builder.hpp"

#include "base/log.hpp"
#include "fabric/provider.hpp"
#include "rdm/engine.hpp"

namespace ndverbs::fabric {
namespace {

constexpr std::uint64_t kMessageOrder =
    FI_ORDER_RAR | FI_ORDER_RAW | FI_ORDER_RAS | FI_ORDER_WAW | FI_ORDER_WAS | FI_ORDER_SAW |
    FI_ORDER_SAS | FI_ORDER_RMA_RAR | FI_ORDER_RMA_RAW | FI_ORDER_RMA_WAW | FI_ORDER_ATOMIC_RAR |
    FI_ORDER_ATOMIC_RAW | FI_ORDER_ATOMIC_WAW;

// ND has no limit on the number of objects, so this is what middleware is told.
constexpr std::size_t kManyObjects = 65536;

template <class Attributes>
Attributes copy_or_zero(const Attributes* attributes) {
  return attributes != nullptr ? *attributes : Attributes{};
}

}  // namespace

InfoBuilder::InfoBuilder(const core::AdapterAddress& device, const core::Adapter& adapter,
                         std::uint32_t version) {
  tx = {.caps = FI_MSG | FI_SEND | FI_RMA | FI_READ | FI_WRITE,
        .op_flags = FI_INJECT | FI_INJECT_COMPLETE | FI_COMPLETION | kPeerLevels,
        .msg_order = kMessageOrder,
        .comp_order = FI_ORDER_STRICT,
        .rma_iov_limit = 1};
  rx = {.caps = FI_MSG | FI_RECV | FI_RMA | kRmaTargetCaps,
        .op_flags = FI_COMPLETION,
        .msg_order = kMessageOrder,
        .comp_order = FI_ORDER_STRICT | FI_ORDER_DATA};
  if (version >= FI_VERSION(2, 0)) tx.comp_order = rx.comp_order = 0;
  info.caps = tx.caps | rx.caps | kDomainCaps;
  endpoint = {.type = FI_EP_MSG, .protocol_version = 1, .tx_ctx_cnt = 1, .rx_ctx_cnt = 1};
  domain = {.threading = FI_THREAD_SAFE,
            .control_progress = FI_PROGRESS_AUTO,
            .data_progress = FI_PROGRESS_AUTO,
            .resource_mgmt = FI_RM_ENABLED,
            .mr_mode = FI_MR_LOCAL | kRmaTargetMrMode,
            .mr_key_size = sizeof(std::uint32_t),
            .cq_cnt = kManyObjects,
            .ep_cnt = kManyObjects,
            .tx_ctx_cnt = 1024,
            .rx_ctx_cnt = 1024,
            .max_ep_tx_ctx = 1,
            .max_ep_rx_ctx = 1,
            .mr_iov_limit = 1,
            .caps = kDomainCaps,
            .max_err_data = UINT8_MAX,
            .mr_cnt = 16 * kManyObjects};
  if (adapter.traits().has_immediates) {
    domain.cq_data_size = sizeof(std::uint32_t);
    info.mode = rx.mode = FI_RX_CQ_DATA;
  }
  set_device(device, adapter);
  set_sizes(core::largest_sizes(adapter));
}

InfoBuilder::InfoBuilder(const fi_info& from)
    : info(from),
      tx(copy_or_zero(from.tx_attr)),
      rx(copy_or_zero(from.rx_attr)),
      endpoint(copy_or_zero(from.ep_attr)),
      domain(copy_or_zero(from.domain_attr)),
      fabric(copy_or_zero(from.fabric_attr)) {}

void InfoBuilder::set_device(const core::AdapterAddress& device, const core::Adapter& adapter) {
  const bool iwarp = adapter.traits().may_be_iwarp();
  domain_name = device.name;
  if (!adapter.traits().has_immediates) domain.cq_data_size = 0;
  if (!adapter.traits().allows_late_receives) domain.resource_mgmt = FI_RM_DISABLED;
  shared_receive_depth = adapter.info().max_shared_receive_queue_depth;
  domain.max_ep_srx_ctx = shared_receive_depth != 0 ? kManyObjects : 0;
  fabric_name = iwarp ? "Ethernet-iWARP" : "IB-0xfe80000000000000";
  endpoint.protocol = iwarp ? FI_PROTO_IWARP : FI_PROTO_RDMA_CM_IB_RC;
  endpoint.max_msg_size = adapter.info().max_transfer_length;
  endpoint.max_order_raw_size = endpoint.max_order_waw_size = endpoint.max_msg_size;
}

void InfoBuilder::set_sizes(const core::QueueSizes& sizes) {
  tx.size = sizes.tx_depth;
  tx.iov_limit = sizes.tx_sge;
  tx.inject_size = sizes.inline_size;
  rx.size = sizes.rx_depth;
  rx.iov_limit = sizes.rx_sge;
}

void InfoBuilder::make_rdm() {
  tx.caps |= FI_TAGGED | FI_ATOMIC;
  rx.caps |= FI_TAGGED | FI_ATOMIC | FI_DIRECTED_RECV | FI_SOURCE | FI_MULTI_RECV;
  rx.op_flags |= FI_MULTI_RECV;
  tx.comp_order = rx.comp_order = 0;
  info.caps = tx.caps | rx.caps | kDomainCaps;
  info.mode = rx.mode = 0;
  endpoint.type = FI_EP_RDM;
  endpoint.protocol = FI_PROTO_RXM;
  endpoint.mem_tag_format = 0xAAAAAAAAAAAAAAAA;  // Any of the 64 bits may be ignored.
  domain.data_progress = FI_PROGRESS_MANUAL;
  domain.resource_mgmt = FI_RM_ENABLED;
  domain.mr_mode = kRmaTargetMrMode;
  // A message carries 8 bytes on every adapter, but a Write only 4.
  domain.cq_data_size = sizeof(std::uint32_t);
  domain.cntr_cnt = kManyObjects;
  domain.max_ep_srx_ctx = 0;
  set_sizes({kManyObjects, kManyObjects, rdm::kMaxBuffers, rdm::kMaxBuffers, rdm::kEagerLimit});
}

core::QueueSizes rdm_sizes(core::QueueSizes chosen) noexcept {
  constexpr std::size_t kRxmInjectSize = 192;
  const std::size_t depth = rdm::Limits().queue_depth;
  return {chosen.tx_depth != 0 ? chosen.tx_depth : depth,
          chosen.rx_depth != 0 ? chosen.rx_depth : depth, rdm::kMaxBuffers, rdm::kMaxBuffers,
          std::max(chosen.inline_size, kRxmInjectSize)};
}

Info InfoBuilder::publish() {
  const auto bytes_of = [](os::SocketAddress& address) -> void* {
    return address.empty() ? nullptr : const_cast<sockaddr*>(address.get());
  };
  info.next = nullptr;
  info.nic = nullptr;
  info.addr_format = route.source.family() == AF_INET6 ? FI_SOCKADDR_IN6 : FI_SOCKADDR_IN;
  info.src_addr = bytes_of(route.source);
  info.src_addrlen = route.source.size();
  info.dest_addr = bytes_of(route.destination);
  info.dest_addrlen = route.destination.size();
  info.tx_attr = &tx;
  info.rx_attr = &rx;
  info.ep_attr = &endpoint;
  info.domain_attr = &domain;
  info.fabric_attr = &fabric;
  domain.name = domain_name.data();
  fabric.name = fabric_name.data();
  Info copy = copy_info(info);
  copy->handle = info.handle;
  return copy;
}

core::QueueSizes sizes_in(const fi_info* info) noexcept {
  if (info == nullptr) return {};
  const fi_tx_attr tx = copy_or_zero(info->tx_attr);
  const fi_rx_attr rx = copy_or_zero(info->rx_attr);
  return {tx.size, rx.size, tx.iov_limit, rx.iov_limit, tx.inject_size};
}

core::QueueSizes shared_receive_sizes(const core::Adapter& adapter,
                                      const core::QueueSizes& chosen) {
  core::QueueSizes defaults = default_sizes();
  defaults.rx_depth =
      std::min<std::size_t>(defaults.rx_depth, adapter.info().max_shared_receive_queue_depth);
  return core::with_defaults(adapter, chosen, defaults);
}

std::optional<core::QueueSizes> sizes_that_open(const core::Adapter& adapter,
                                                const core::QueueSizes& chosen) {
  const core::QueueSizes defaults = default_sizes();
  core::QueueSizes wanted = core::with_defaults(adapter, chosen, defaults);
  // Built-in defaults are cut to the adapter's maxima silently. A size from a user's setting is
  // tried as it is, so that stepping it down is logged.
  for (const core::SizeField field : core::kSizeFields) {
    if (chosen.*field == 0 && defaults.*field != core::kDefaultSizes.*field)
      wanted.*field = defaults.*field;
  }
  const auto sizes = core::fit_sizes(adapter, wanted, chosen);
  if (sizes && *sizes != wanted) {
    base::warn("the adapter refuses a queue pair with {}; stepped down to {}", wanted.text(),
               sizes->text());
  }
  return sizes;
}

}  // namespace ndverbs::fabric
