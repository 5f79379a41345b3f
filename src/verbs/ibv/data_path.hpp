// Posting and polling, which rdma-core's headers reach through a context's table.
#pragma once

#include "core/queue/queue_group.hpp"
#include "verbs/entry.hpp"

namespace ndverbs::verbs {

// Returns the records that these calls need the context's domain to keep.
core::Tracking set_data_path(ibv_context_ops& ops, const core::Traits& traits) noexcept;

}  // namespace ndverbs::verbs
