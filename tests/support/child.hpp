// Runs the current case again in a second process: for a peer that can be killed, or for settings
// read only once.
#pragma once

#include <memory>
#include <optional>
#include <string>

#include "support/process.hpp"

namespace ndverbs::test {

// In the second process, child_argument() returns `argument`, which must not be empty.
std::unique_ptr<Process> start_child(const std::string& argument, Environment environment = {});
std::optional<std::string> child_argument();

// Opens a case that needs its own environment:
//   if (delegated_to_child({{"NAME", "value"}})) return;
// The first process gets true once the second has run the case, and fails if that failed.
bool delegated_to_child(const Environment& environment);

}  // namespace ndverbs::test
