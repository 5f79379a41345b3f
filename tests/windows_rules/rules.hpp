// Where Wine is kinder than Windows, a rule redirects a module's imports so that it is not. Each
// file in rules/ defines one Rule, which is all that it takes to add one.
#pragma once

#include <algorithm>
#include <vector>

#include "os/windows/imports.hpp"

namespace ndverbs::windows_rules {

class Rule {
 public:
  // Returns false if an import that it needs is missing. It is applied to only one module.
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

}  // namespace ndverbs::windows_rules
