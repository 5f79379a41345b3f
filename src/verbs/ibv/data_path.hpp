// Posting and polling, which rdma-core's headers reach through a context's table.
#pragma once

#include "core/queue/queue_group.hpp"
#include "verbs/entry.hpp"

namespace ndverbs::verbs {

// Fills in the table, and returns the tracking that these calls need of the context's queue group.
core::Tracking set_data_path(ibv_context_ops& ops, const core::Traits& traits) noexcept;

}  // namespace ndverbs::verbs
