// Where Wine is kinder than Windows, a rule redirects a module's imports so that it is not. Each
// file in rules/ defines one Rule, which is all that it takes to add one.
#pragma once

#include <algorithm>
#include <vector>

#include "os/windows/imports.hpp"

namespace ndverbs::windows_rules {

class Rule {
 public:
  // Returns false if an import that the rule needs is missing. A rule is applied to only one
  // module.
  using Apply = bool (*)(HMODULE module);

  explicit Rule(Apply apply) { all().push_back(apply); }

  static bool apply_all(HMODULE module) {
    return std::ranges::all_of(all(), [module](Apply apply) { return apply(module); });
  }

 private:
  static std::vector<Apply>& all() {
    static std::vector<Apply> rules;
    return rules;
  }
};

// Applies only the rule of the clock's tick, which any number of further modules may be given.
bool round_waits_to_ticks(HMODULE module);

// The binding rule treats this port as Windows treats one that it has reserved.
inline constexpr std::uint16_t kReservedPort = 5357;

}  // namespace ndverbs::windows_rules
