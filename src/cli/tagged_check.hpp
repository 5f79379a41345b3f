#pragma once

#include "cli/findings.hpp"
#include "os/address.hpp"

namespace ndverbs::cli {

// Sends a tagged message by each protocol of FI_EP_RDM, from an endpoint at `address` to itself.
void check_tagged(const os::SocketAddress& address, Findings& findings);

}  // namespace ndverbs::cli
