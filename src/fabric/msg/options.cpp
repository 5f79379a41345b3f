#include "fabric/msg/options.hpp"

#include <cstring>

#include "fabric/msg/connection_data.hpp"

namespace ndverbs::fabric {

int write_option(std::size_t option, void* value, std::size_t* length) noexcept {
  if (length == nullptr) return -FI_EINVAL;
  if (std::exchange(*length, sizeof option) < sizeof option) return -FI_ETOOSMALL;
  if (value == nullptr) return -FI_EINVAL;
  std::memcpy(value, &option, sizeof option);
  return 0;
}

core::SizeField option_field(int name) noexcept {
  switch (name) {
    case FI_OPT_TX_SIZE: return &core::QueueSizes::tx_depth;
    case FI_OPT_RX_SIZE: return &core::QueueSizes::rx_depth;
    case FI_OPT_NDVERBS_TX_IOV_LIMIT: return &core::QueueSizes::tx_sge;
    case FI_OPT_NDVERBS_RX_IOV_LIMIT: return &core::QueueSizes::rx_sge;
    case FI_OPT_NDVERBS_INJECT_SIZE:
    case libfabric::kOptInjectMsgSize:
    case libfabric::kOptInjectRmaSize: return &core::QueueSizes::inline_size;
    default: return nullptr;
  }
}

std::optional<std::size_t> option_value(int name, const core::QueueSizes& sizes,
                                        const core::Adapter& adapter) noexcept {
  if (const core::SizeField field = option_field(name)) return sizes.*field;
  const core::QueueSizes largest = core::largest_sizes(adapter);
  switch (name) {
    case FI_OPT_CM_DATA_SIZE: return kMaxConnectionData;
    case libfabric::kOptMaxMsgSize:
    case libfabric::kOptMaxRmaSize: return adapter.info().max_transfer_length;
    case FI_OPT_NDVERBS_MAX_TX_SIZE: return largest.tx_depth;
    case FI_OPT_NDVERBS_MAX_RX_SIZE: return largest.rx_depth;
    case FI_OPT_NDVERBS_MAX_TX_IOV_LIMIT: return largest.tx_sge;
    case FI_OPT_NDVERBS_MAX_RX_IOV_LIMIT: return largest.rx_sge;
    case FI_OPT_NDVERBS_MAX_INJECT_SIZE: return largest.inline_size;
    default: return std::nullopt;
  }
}

}  // namespace ndverbs::fabric
