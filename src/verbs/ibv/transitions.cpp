#include "verbs/ibv/transitions.hpp"

#include <optional>

#include "verbs/ibv/context.hpp"

namespace ndverbs::verbs {
namespace {

// The attributes that a change may have beside the required ones. Empty if there is no such change.
std::optional<int> optional_attributes(ibv_qp_type type, ibv_qp_state from, ibv_qp_state next) {
  const bool is_ud = type == IBV_QPT_UD;
  const int access = is_ud ? IBV_QP_QKEY : IBV_QP_ACCESS_FLAGS;
  if (next == IBV_QPS_RESET || next == IBV_QPS_ERR) return 0;
  if (from == IBV_QPS_RESET && next == IBV_QPS_INIT) return 0;
  if (from == IBV_QPS_INIT && next == IBV_QPS_INIT) return access | IBV_QP_PKEY_INDEX | IBV_QP_PORT;
  if (from == IBV_QPS_INIT && next == IBV_QPS_RTR)
    return access | IBV_QP_PKEY_INDEX | (is_ud ? 0 : IBV_QP_ALT_PATH);
  if ((from == IBV_QPS_RTR || from == IBV_QPS_RTS) && next == IBV_QPS_RTS) {
    return access | IBV_QP_CUR_STATE | (is_ud ? 0 : IBV_QP_ALT_PATH | IBV_QP_PATH_MIG_STATE) |
           (type == IBV_QPT_RC ? IBV_QP_MIN_RNR_TIMER : 0);
  }
  return std::nullopt;
}

std::string_view name_of(ibv_qp_state state) {
  constexpr std::string_view kNames[] = {"RESET", "INIT", "RTR", "RTS", "SQD", "SQE", "ERR"};
  return static_cast<unsigned>(state) < std::size(kNames) ? kNames[state] : "an unknown state";
}

void check_values(const ibv_qp_attr& attributes, int mask) {
  const auto check = [mask](int bit, const char* name, unsigned value, unsigned least,
                            unsigned most) {
    if ((mask & bit) != 0 && (value < least || value > most))
      fail(EINVAL, "{} is {}; it goes from {} to {}", name, value, least, most);
  };
  constexpr unsigned kLargestQpn = 0xFFFFFF;
  check(IBV_QP_PORT, "port_num", attributes.port_num, kPort, kPort);
  check(IBV_QP_PKEY_INDEX, "pkey_index", attributes.pkey_index, 0, 0);
  check(IBV_QP_PATH_MTU, "path_mtu", attributes.path_mtu, IBV_MTU_256, IBV_MTU_4096);
  check(IBV_QP_DEST_QPN, "dest_qp_num", attributes.dest_qp_num, 0, kLargestQpn);
  check(IBV_QP_TIMEOUT, "timeout", attributes.timeout, 0, 31);
  check(IBV_QP_MIN_RNR_TIMER, "min_rnr_timer", attributes.min_rnr_timer, 0, 31);
  check(IBV_QP_RETRY_CNT, "retry_cnt", attributes.retry_cnt, 0, 7);
  check(IBV_QP_RNR_RETRY, "rnr_retry", attributes.rnr_retry, 0, 7);
}

}  // namespace

int required_attributes(ibv_qp_type type, ibv_qp_state next) noexcept {
  constexpr int kPath = IBV_QP_AV | IBV_QP_PATH_MTU | IBV_QP_DEST_QPN | IBV_QP_RQ_PSN;
  constexpr int kResponder = IBV_QP_MAX_DEST_RD_ATOMIC | IBV_QP_MIN_RNR_TIMER;
  constexpr int kRequester =
      IBV_QP_TIMEOUT | IBV_QP_RETRY_CNT | IBV_QP_RNR_RETRY | IBV_QP_MAX_QP_RD_ATOMIC;
  const bool is_ud = type == IBV_QPT_UD;
  const bool is_rc = type == IBV_QPT_RC;
  switch (next) {
    case IBV_QPS_INIT:
      return IBV_QP_STATE | IBV_QP_PKEY_INDEX | IBV_QP_PORT |
             (is_ud ? IBV_QP_QKEY : IBV_QP_ACCESS_FLAGS);
    case IBV_QPS_RTR: return IBV_QP_STATE | (is_ud ? 0 : kPath) | (is_rc ? kResponder : 0);
    case IBV_QPS_RTS: return IBV_QP_STATE | IBV_QP_SQ_PSN | (is_rc ? kRequester : 0);
    default: return IBV_QP_STATE;
  }
}

void check_transition(ibv_qp_type type, ibv_qp_state from, ibv_qp_state next,
                      const ibv_qp_attr& attributes, int mask) {
  if (next == IBV_QPS_SQD) unsupported("SQD state", "wait for the completions of the send queue");
  const auto optional = optional_attributes(type, from, next);
  if (!optional) fail(EINVAL, "a queue pair cannot go from {} to {}", name_of(from), name_of(next));
  const int required = from == next ? 0 : required_attributes(type, next);
  if (const int missing = required & ~mask) {
    fail(EINVAL, "the change from {} to {} also needs the attr_mask bits {:#x}", name_of(from),
         name_of(next), missing);
  }
  if (const int stray = mask & ~(required | *optional | IBV_QP_STATE)) {
    fail(EINVAL, "the change from {} to {} does not take the attr_mask bits {:#x}", name_of(from),
         name_of(next), stray);
  }
  check_values(attributes, mask);
}

void merge_attributes(ibv_qp_attr& into, const ibv_qp_attr& from, int mask) noexcept {
  const auto merge = [&](int bit, auto ibv_qp_attr::* field) {
    if ((mask & bit) != 0) into.*field = from.*field;
  };
  merge(IBV_QP_ACCESS_FLAGS, &ibv_qp_attr::qp_access_flags);
  merge(IBV_QP_QKEY, &ibv_qp_attr::qkey);
  merge(IBV_QP_AV, &ibv_qp_attr::ah_attr);
  merge(IBV_QP_PATH_MTU, &ibv_qp_attr::path_mtu);
  merge(IBV_QP_DEST_QPN, &ibv_qp_attr::dest_qp_num);
  merge(IBV_QP_RQ_PSN, &ibv_qp_attr::rq_psn);
  merge(IBV_QP_SQ_PSN, &ibv_qp_attr::sq_psn);
  merge(IBV_QP_MAX_DEST_RD_ATOMIC, &ibv_qp_attr::max_dest_rd_atomic);
  merge(IBV_QP_MAX_QP_RD_ATOMIC, &ibv_qp_attr::max_rd_atomic);
  merge(IBV_QP_MIN_RNR_TIMER, &ibv_qp_attr::min_rnr_timer);
  merge(IBV_QP_TIMEOUT, &ibv_qp_attr::timeout);
  merge(IBV_QP_RETRY_CNT, &ibv_qp_attr::retry_cnt);
  merge(IBV_QP_RNR_RETRY, &ibv_qp_attr::rnr_retry);
  // Linux ignores the bits of a PSN beyond 24.
  constexpr std::uint32_t kPsnMask = 0xFFFFFF;
  into.rq_psn &= kPsnMask;
  into.sq_psn &= kPsnMask;
}

}  // namespace ndverbs::verbs
