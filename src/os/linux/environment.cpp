#include "os/environment.hpp"

#include <unistd.h>

#include <cstdlib>
#include <cstring>

namespace ndverbs::os {

std::optional<std::string> environment_variable(const char* name) {
  const char* value = std::getenv(name);
  if (value == nullptr || *value == '\0') return std::nullopt;
  return value;
}

void set_environment_variable(const char* name, const std::string& value) {
  setenv(name, value.c_str(), 1);
}

std::map<std::string, std::string> environment_variables() {
  std::map<std::string, std::string> all;
  for (char** entry = environ; *entry != nullptr; ++entry) {
    if (const char* equals = std::strchr(*entry, '='))
      all.emplace(std::string(*entry, equals - *entry), equals + 1);
  }
  return all;
}

}  // namespace ndverbs::os
