// The states of a verbs queue pair: which may follow which, and with what attributes.
#pragma once

#include "verbs/entry.hpp"

namespace ndverbs::verbs {

// The attributes that the first change to INIT, RTR or RTS needs, with IBV_QP_STATE.
int required_attributes(ibv_qp_type type, ibv_qp_state next) noexcept;

// Throws EINVAL for a change, a mask or a value that Linux refuses.
void check_transition(ibv_qp_type type, ibv_qp_state from, ibv_qp_state next,
                      const ibv_qp_attr& attributes, int mask);

// Copies the attributes that `mask` names, other than the state.
void merge_attributes(ibv_qp_attr& into, const ibv_qp_attr& from, int mask) noexcept;

}  // namespace ndverbs::verbs
