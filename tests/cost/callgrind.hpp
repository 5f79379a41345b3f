// Counting instructions from inside a program that runs under callgrind.
#pragma once

#include <cstdint>
#include <functional>
#include <set>
#include <string>

namespace ndverbs::test {

struct Cost {
  // For each run of the action: on this thread, in every library but ndnull.
  double instructions = 0;
  // The same with the test program's own, for comparing two ways to do one thing.
  double instructions_with_caller = 0;
  // The functions that ran there.
  std::set<std::string> functions;
};

// Warms `action` up, and then measures it. Throws if nothing was counted.
Cost cost_of(const std::function<void()>& action);

}  // namespace ndverbs::test
