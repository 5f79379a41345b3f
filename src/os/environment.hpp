#pragma once

#include <map>
#include <optional>
#include <string>

namespace ndverbs::os {

// The variable as the process has it now, whichever C runtime set it. Empty counts as unset.
std::optional<std::string> environment_variable(const char* name);

// Call this only while the process has one thread.
void set_environment_variable(const char* name, const std::string& value);

std::map<std::string, std::string> environment_variables();

}  // namespace ndverbs::os
