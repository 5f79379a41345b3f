#pragma once

#include <string>
#include <vector>

namespace ndverbs::os {

// The paths of a folder's entries, sorted; or none, with the reason in `error`. Paths are UTF-8.
std::vector<std::string> files_in(const std::string& folder, std::string& error);

}  // namespace ndverbs::os
