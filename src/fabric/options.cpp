#include "fabric/options.hpp"

#include <cstring>

#include "fabric/connection_data.hpp"

namespace ndverbs::fabric {

int write_option(std::size_t option, void* value, std::size_t* length) noexcept {
  if (length == nullptr) return -FI_EINVAL;
  if (std::exchange(*length, sizeof option) < sizeof option) return -FI_ETOOSMALL;
  if (value == nullptr) return -FI_EINVAL;
  std::memcpy(value, &option, sizeof option);
  return 0;
}

std::size_t read_option(const void* value, std::size_t length) {
  std::size_t option = 0;
  if (value == nullptr || length != sizeof option)
    fail(FI_EINVAL, "the option's value is a size_t");
  std::memcpy(&option, value, sizeof option);
  return option;
}

int control_default_flags(int command, void* argument, std::uint64_t& transmit,
                          std::uint64_t& receive) {
  std::uint64_t& flags = required(static_cast<std::uint64_t*>(argument), "arg");
  const std::uint64_t direction = flags & (FI_TRANSMIT | FI_RECV);
  if (direction != FI_TRANSMIT && direction != FI_RECV) return -FI_EINVAL;
  std::uint64_t& own = direction == FI_TRANSMIT ? transmit : receive;
  if (command == FI_SETOPSFLAG) {
    own = flags & ~direction;
  } else {
    flags = own;
  }
  return 0;
}

void check_queue_binding(std::uint64_t flags, bool has_transmit_queue, bool has_receive_queue) {
  const bool transmit = (flags & FI_TRANSMIT) != 0;
  const bool receive = (flags & FI_RECV) != 0;
  if ((flags & ~(FI_TRANSMIT | FI_RECV | FI_SELECTIVE_COMPLETION)) != 0 ||
      (!transmit && !receive)) {
    fail(FI_EBADFLAGS, "a completion queue binds with FI_TRANSMIT, FI_RECV or both, not {:#x}",
         flags);
  }
  if ((transmit && has_transmit_queue) || (receive && has_receive_queue))
    fail(FI_EINVAL, "the endpoint has a completion queue for that direction already");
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
