// What ND cannot do. Each call links, fails in its own convention and logs what to use instead.
#pragma once

#include "verbs/entry.hpp"

namespace ndverbs::verbs {

// Fills the entries of a context's tables through which rdma-core's inline functions make such
// calls.
void set_unsupported(verbs_context& table) noexcept;

}  // namespace ndverbs::verbs
