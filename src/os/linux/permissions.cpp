#include "os/permissions.hpp"

namespace ndverbs::os {

// Linux has no catalog, so no program loads a library there on our word.
std::optional<std::string> unprivileged_writer(const std::string& /*path*/) { return std::nullopt; }

}  // namespace ndverbs::os
