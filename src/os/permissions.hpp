#pragma once

#include <optional>
#include <string>

namespace ndverbs::os {

// Says who, other than administrators and the system, could replace the library at the full `path`
// or put another beside it: "USER can change FOLDER". Empty if nobody could.
std::optional<std::string> unprivileged_writer(const std::string& path);

}  // namespace ndverbs::os
