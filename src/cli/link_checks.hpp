#pragma once

#include "cli/client.hpp"
#include "cli/findings.hpp"

namespace ndverbs::cli {

enum class Reached { kNobody, kRping, kServe };

// Checks a link step by step, and names the cause of a step that fails. A peer whose link fails
// counts as not reached.
Reached check_link(const Peer& peer, Findings& findings);

}  // namespace ndverbs::cli
