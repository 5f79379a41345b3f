#pragma once

#include "cli/client.hpp"
#include "cli/findings.hpp"

namespace ndverbs::cli {

// Checks a link step by step, and names the cause of a step that fails.
void check_link(const Peer& peer, Findings& findings);

}  // namespace ndverbs::cli
