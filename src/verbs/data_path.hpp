// Posting and polling, which rdma-core's headers reach through a context's table.
#pragma once

#include "verbs/entry.hpp"

namespace ndverbs::verbs {

void set_data_path(ibv_context_ops& ops, bool has_immediates) noexcept;

}  // namespace ndverbs::verbs
