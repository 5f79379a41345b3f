#include <fmt/core.h>

#include <array>
#include <span>

#include "loader/names.hpp"

namespace ndverbs::loader {
namespace {

struct Flag {
  uint64_t bit;
  const char* name;
};

// Each list is in the order in which libfabric prints it.
#define FLAG(name) \
  Flag { name, #name }
// clang-format off
constexpr std::array kCapabilities{
    FLAG(FI_MSG), FLAG(FI_RMA), FLAG(FI_TAGGED), FLAG(FI_ATOMIC), FLAG(FI_MULTICAST),
    FLAG(FI_COLLECTIVE), FLAG(FI_READ), FLAG(FI_WRITE), FLAG(FI_RECV), FLAG(FI_SEND),
    FLAG(FI_REMOTE_READ), FLAG(FI_REMOTE_WRITE), FLAG(FI_MULTI_RECV), FLAG(FI_REMOTE_CQ_DATA),
    FLAG(FI_TRIGGER), FLAG(FI_FENCE), FLAG(FI_VARIABLE_MSG), FLAG(FI_RMA_PMEM),
    FLAG(FI_SOURCE_ERR), FLAG(FI_LOCAL_COMM), FLAG(FI_REMOTE_COMM), FLAG(FI_SHARED_AV),
    FLAG(FI_RMA_EVENT), FLAG(FI_SOURCE), FLAG(FI_NAMED_RX_CTX), FLAG(FI_DIRECTED_RECV),
    FLAG(FI_HMEM)};
constexpr std::array kOperationFlags{
    FLAG(FI_MULTICAST), FLAG(FI_MULTI_RECV), FLAG(FI_REMOTE_CQ_DATA), FLAG(FI_MORE),
    FLAG(FI_PEEK), FLAG(FI_TRIGGER), FLAG(FI_FENCE), FLAG(FI_COMPLETION), FLAG(FI_INJECT),
    FLAG(FI_INJECT_COMPLETE), FLAG(FI_TRANSMIT_COMPLETE), FLAG(FI_DELIVERY_COMPLETE),
    FLAG(FI_MATCH_COMPLETE), FLAG(FI_AFFINITY), FLAG(FI_COMMIT_COMPLETE), FLAG(FI_CLAIM),
    FLAG(FI_DISCARD)};
constexpr std::array kOrderings{
    FLAG(FI_ORDER_RAR), FLAG(FI_ORDER_RAW), FLAG(FI_ORDER_RAS), FLAG(FI_ORDER_WAR),
    FLAG(FI_ORDER_WAW), FLAG(FI_ORDER_WAS), FLAG(FI_ORDER_SAR), FLAG(FI_ORDER_SAW),
    FLAG(FI_ORDER_SAS), FLAG(FI_ORDER_RMA_RAR), FLAG(FI_ORDER_RMA_RAW), FLAG(FI_ORDER_RMA_WAR),
    FLAG(FI_ORDER_RMA_WAW), FLAG(FI_ORDER_ATOMIC_RAR), FLAG(FI_ORDER_ATOMIC_RAW),
    FLAG(FI_ORDER_ATOMIC_WAR), FLAG(FI_ORDER_ATOMIC_WAW), FLAG(FI_ORDER_DATA)};
constexpr std::array kModes{
    FLAG(FI_CONTEXT), FLAG(FI_MSG_PREFIX), FLAG(FI_ASYNC_IOV), FLAG(FI_RX_CQ_DATA),
    FLAG(FI_LOCAL_MR), FLAG(FI_NOTIFY_FLAGS_ONLY), FLAG(FI_RESTRICTED_COMP), FLAG(FI_CONTEXT2),
    FLAG(FI_BUFFERED_RECV)};
constexpr std::array kCompletionFlags{
    FLAG(FI_SEND), FLAG(FI_RECV), FLAG(FI_RMA), FLAG(FI_ATOMIC), FLAG(FI_MSG), FLAG(FI_TAGGED),
    FLAG(FI_READ), FLAG(FI_WRITE), FLAG(FI_REMOTE_READ), FLAG(FI_REMOTE_WRITE),
    FLAG(FI_REMOTE_CQ_DATA), FLAG(FI_MULTI_RECV), FLAG(FI_MORE), FLAG(FI_CLAIM)};
constexpr std::array kRegistrationModes{
    FLAG(FI_MR_BASIC), FLAG(FI_MR_SCALABLE), FLAG(FI_MR_LOCAL), FLAG(FI_MR_RAW),
    FLAG(FI_MR_VIRT_ADDR), FLAG(FI_MR_ALLOCATED), FLAG(FI_MR_PROV_KEY), FLAG(FI_MR_MMU_NOTIFY),
    FLAG(FI_MR_RMA_EVENT), FLAG(FI_MR_ENDPOINT), FLAG(FI_MR_HMEM), FLAG(FI_MR_COLLECTIVE)};
// clang-format on
#undef FLAG

std::span<const Flag> flags_of(fi_type type) {
  switch (type) {
    case FI_TYPE_CAPS: return kCapabilities;
    case FI_TYPE_OP_FLAGS: return kOperationFlags;
    case FI_TYPE_MSG_ORDER: return kOrderings;
    case FI_TYPE_MODE: return kModes;
    case FI_TYPE_CQ_EVENT_FLAGS: return kCompletionFlags;
    case FI_TYPE_MR_MODE: return kRegistrationModes;
    default: return {};
  }
}

}  // namespace

std::string flag_names(fi_type type, uint64_t flags) {
  std::string text;
  const auto append = [&text](std::string_view name) {
    text.append(text.empty() ? "" : ", ").append(name);
  };
  for (const Flag& flag : flags_of(type)) {
    if ((flags & flag.bit) != 0) append(flag.name);
    flags &= ~flag.bit;
  }
  if (flags != 0) append(fmt::format("{:#x}", flags));
  return text;
}

}  // namespace ndverbs::loader
