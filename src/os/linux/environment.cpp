#include "os/environment.hpp"

#include <cstdlib>

namespace ndverbs::os {

std::optional<std::string> environment_variable(const char* name) {
  const char* value = std::getenv(name);
  if (value == nullptr || *value == '\0') return std::nullopt;
  return value;
}

}  // namespace ndverbs::os
