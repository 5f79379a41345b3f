// What each of selftest's checks tries. docs/cards.md says what goes wrong if one does not hold.
#pragma once

#include <string_view>

namespace ndverbs::cli {

struct Assumption {
  std::string_view check;
  std::string_view text;
  std::string_view setting;  // The setting that corrects it. Empty if there is none.
};

// Throws for a check that is not listed.
const Assumption& assumption_of(std::string_view check);

}  // namespace ndverbs::cli
