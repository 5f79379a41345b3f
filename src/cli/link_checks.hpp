#pragma once

#include "cli/client.hpp"
#include "cli/findings.hpp"

namespace ndverbs::cli {

inline constexpr const char* kRawSocketAdvice =
    "run as an administrator: on Windows, software RoCE over IPv4 needs a raw socket";

// kFaultyPeer is one that accepted the connection, and then failed a check.
enum class Reached { kNobody, kFaultyPeer, kRping, kServe };

// Checks a link step by step, and names the cause of a step that fails.
Reached check_link(const Peer& peer, Findings& findings);

}  // namespace ndverbs::cli
