#include "cost/callgrind.hpp"

#include <valgrind/callgrind.h>

#include <cctype>
#include <fstream>
#include <stdexcept>

#include "os/environment.hpp"

namespace ndverbs::test {
namespace {

constexpr int kRuns = 1000;

Cost read_dump(const std::string& path) {
  std::ifstream dump(path);
  Cost cost;
  bool counted = false;
  bool in_caller = false;
  std::string function;
  for (std::string line; std::getline(dump, line);) {
    if (line.starts_with("ob=")) {
      counted = !line.ends_with("/libndnull.so");
      in_caller = line.ends_with("cost_test");
    } else if (line.starts_with("fn=")) {
      function = line.substr(3);
    } else if (line.starts_with("calls=")) {
      std::getline(dump, line);  // The callee's cost, which is also listed under the callee.
    } else if (counted && !line.empty() && std::isdigit(line.front()) != 0) {
      const double count = std::stod(line.substr(line.find(' ')));
      cost.instructions_with_caller += count;
      if (in_caller) continue;
      cost.instructions += count;
      cost.functions.insert(function);
    }
  }
  if (cost.instructions_with_caller == 0) throw std::runtime_error("no instructions in " + path);
  cost.instructions /= kRuns;
  cost.instructions_with_caller /= kRuns;
  return cost;
}

}  // namespace

Cost cost_of(const std::function<void()>& action) {
  static int dumps = 0;
  for (int run = 0; run < kRuns; ++run) action();
  CALLGRIND_START_INSTRUMENTATION;
  CALLGRIND_TOGGLE_COLLECT;
  for (int run = 0; run < kRuns; ++run) action();
  CALLGRIND_TOGGLE_COLLECT;
  CALLGRIND_DUMP_STATS;
  CALLGRIND_STOP_INSTRUMENTATION;
  return read_dump(os::environment_variable("NDVERBS_TEST_CALLGRIND_DUMP").value() + "." +
                   std::to_string(++dumps));
}

}  // namespace ndverbs::test
