#pragma once

#include <optional>
#include <string>

namespace ndverbs::os {

// The variable as the process has it now, whichever C runtime set it. Empty counts as unset.
std::optional<std::string> environment_variable(const char* name);

}  // namespace ndverbs::os
