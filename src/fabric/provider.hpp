// The provider as libfabric's core knows it.
#pragma once

#include "core/device/queue_sizes.hpp"
#include "fabric/libfabric.hpp"

namespace ndverbs::fabric {

inline constexpr const char* kProviderName = "ndverbs";

// Returns the queue sizes to use where a program gives zero. The settings are read at each call.
core::QueueSizes default_sizes();

}  // namespace ndverbs::fabric
