#pragma once

#include "cli/findings.hpp"
#include "cli/inventory.hpp"

namespace ndverbs::cli {

// Tries what core/ assumes of an ND driver, and the features that the driver offers beyond plain
// messages, between two ends at `address`.
void check_driver(const AdapterReport& report, const os::SocketAddress& address,
                  Findings& findings);

// Tries what only software RoCE has: queue pairs connected by hand, atomics, UC and UD.
void check_verbs_queue_pairs(const core::Adapter& adapter, const os::SocketAddress& address,
                             Findings& findings);

}  // namespace ndverbs::cli
