// Reading the interface list takes milliseconds on Windows, so the latest result is cached.
#pragma once

#include "os/address.hpp"
#include "os/futex.hpp"

namespace ndverbs::os {

// Returns the cached result of local_addresses(), if it contains `wanted` and is no older than
// `max_age`. Otherwise reads the list again.
std::vector<LocalAddress> recent_local_addresses(const SocketAddress& wanted,
                                                 Clock::duration max_age = Clock::duration::max());

// The system-specific part of local_addresses().
std::vector<LocalAddress> read_interfaces();

}  // namespace ndverbs::os
