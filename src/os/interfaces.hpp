// Reading the interface list takes Windows milliseconds, so the last one read is kept.
#pragma once

#include "os/address.hpp"
#include "os/futex.hpp"

namespace ndverbs::os {

// What local_addresses() gave last, if that has `wanted` and is no older than `max_age`.
// Otherwise the list is read again.
std::vector<LocalAddress> recent_local_addresses(const SocketAddress& wanted,
                                                 Clock::duration max_age = Clock::duration::max());

// The system's part of local_addresses().
std::vector<LocalAddress> read_interfaces();

}  // namespace ndverbs::os
