#include "os/permissions.hpp"

namespace ndverbs::os {

// Linux has no catalog, so we never make another program load a library there.
std::optional<std::string> unprivileged_writer(const std::string& /*path*/) { return std::nullopt; }

}  // namespace ndverbs::os
