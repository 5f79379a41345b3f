// Counting instructions from inside a program that runs under callgrind.
#pragma once

#include <cstdint>
#include <functional>
#include <set>
#include <string>

namespace ndverbs::test {

// What a Write may cost beyond a Send's budget. It has a remote address and a key to pass on, which
// spill to the stack, and the key's byte order to convert.
constexpr int kRemoteInstructions = 20;

struct Cost {
  // Instructions for each run of the action, on this thread, in every library but ndnull.
  double instructions = 0;
  // That count plus the test program's own instructions, for comparing two ways to do one thing.
  double instructions_with_caller = 0;
  // The library functions that ran.
  std::set<std::string> functions;
};

// Warms `action` up, and then measures it. Throws if nothing was counted.
Cost cost_of(const std::function<void()>& action);

}  // namespace ndverbs::test
