// What ND cannot do. Each call links, fails in its own convention and logs what to use instead.
#pragma once

#include "verbs/entry.hpp"

namespace ndverbs::verbs {

// For the calls that rdma-core's headers make through a context's tables.
void set_unsupported(verbs_context& table) noexcept;

}  // namespace ndverbs::verbs
