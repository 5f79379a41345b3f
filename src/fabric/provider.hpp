// The provider as libfabric's core knows it.
#pragma once

#include "core/device/queue_sizes.hpp"
#include "fabric/libfabric.hpp"

namespace ndverbs::fabric {

inline constexpr const char* kProviderName = "ndverbs";

// The sizes for what a program leaves at zero, as the settings have them now.
core::QueueSizes default_sizes();

}  // namespace ndverbs::fabric
