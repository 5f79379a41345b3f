// Tries what this layer assumes of the system. It uses only loopback, and changes nothing.
#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

namespace ndverbs::os {

struct ProbeResult {
  std::optional<bool> holds;  // Empty if it could not be tried.
  std::string seen;
};

struct SystemProbe {
  const char* name;
  std::function<ProbeResult()> run;  // Throws if it cannot be set up.
};

// Empty on Linux, which the tests run on.
std::vector<SystemProbe> system_probes();

}  // namespace ndverbs::os
