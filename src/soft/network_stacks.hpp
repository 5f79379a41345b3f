// The lifetime of this process's network stacks. A send on iWARP completes when TCP has taken it,
// so a stack may still owe its peers data when its adapter is released, or when the process exits.
#pragma once

#include <memory>

#include "soft/network_stack.hpp"

namespace ndverbs::soft {

// RoCE has only one UDP port, so all openings of a RoCE adapter share one stack.
std::shared_ptr<NetworkStack> open_stack(spi::Transport protocol);

}  // namespace ndverbs::soft
