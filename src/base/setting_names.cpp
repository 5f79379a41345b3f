// The names of all settings, so that a misspelt one does not pass in silence.
#include <algorithm>
#include <numeric>
#include <vector>

#include "base/log.hpp"
#include "base/settings.hpp"
#include "base/text.hpp"
#include "os/environment.hpp"
#include "os/platform.hpp"

namespace ndverbs::base {
namespace {

constexpr std::string_view kSettingNames[] = {
    "FI_NDVERBS_INLINE_SIZE",   "FI_NDVERBS_RX_IOV_LIMIT",
    "FI_NDVERBS_RX_SIZE",       "FI_NDVERBS_TX_IOV_LIMIT",
    "FI_NDVERBS_TX_SIZE",       "NDVERBS_FIRST_SEND_GRACE_MS",
    "NDVERBS_LIBFABRIC_NEXT",   "NDVERBS_LOG_LEVEL",
    "NDVERBS_PROVIDERS",        "NDVERBS_SOFT",
    "NDVERBS_SOFT_BACKLOG",     "NDVERBS_SOFT_CRC",
    "NDVERBS_SOFT_FRAME_SIZE",  "NDVERBS_SOFT_ROCE_MTU",
    "NDVERBS_SOFT_ROCE_SOCKET", "NDVERBS_SOFT_ROCE_SEGMENTATION",
    "NDVERBS_SOFT_ROCE_TOS",    "NDVERBS_SOFT_ROCE_ACK_TIMEOUT",
    "NDVERBS_SOFT_TIMEOUT_MS",  "NDVERBS_TOKEN_ORDER",
    "NDVERBS_TRANSPORT",        "NDVERBS_LATE_RECEIVES",
    "NDVERBS_SOFT_PORT_MAPPER", "NDVERBS_RDM_RECEIVES",
    "NDVERBS_RDM_SILENCE_MS",   "NDVERBS_RDM_TIMEOUT_MS",
    "NDVERBS_RDM_UNEXPECTED",
};

// Leaves out the tests' own variables, and the two that CMake's find_package reads.
bool is_meant_for_us(std::string_view name) {
  return (name.starts_with("NDVERBS_") || name.starts_with("FI_NDVERBS_")) &&
         !name.starts_with("NDVERBS_TEST_") && name != "NDVERBS_ROOT" && name != "NDVERBS_DIR";
}

std::size_t edit_distance(std::string_view from, std::string_view to) {
  std::vector<std::size_t> row(to.size() + 1);
  std::iota(row.begin(), row.end(), 0);
  for (const char letter : from) {
    std::size_t diagonal = row[0]++;
    for (std::size_t at = 1; at < row.size(); ++at) {
      const std::size_t replaced = diagonal + (letter == to[at - 1] ? 0 : 1);
      diagonal = row[at];
      row[at] = std::min({replaced, row[at] + 1, row[at - 1] + 1});
    }
  }
  return row.back();
}

std::string advice_for(std::string_view name) {
  constexpr std::size_t kMaxEdits = 5;  // Enough to match a name that lacks "SOFT_".
  const auto distance = [name](std::string_view known) { return edit_distance(name, known); };
  const std::string_view nearest = std::ranges::min(kSettingNames, {}, distance);
  return distance(nearest) <= kMaxEdits ? fmt::format("the nearest is {}", nearest)
                                        : "docs/settings.md lists them";
}

}  // namespace

void warn_of_unknown_settings() {
  for (const auto& [name, value] : os::environment_variables()) {
    const std::string capitals = in_capitals(name);
    if (!is_meant_for_us(capitals) || trimmed(value).empty()) continue;
    // Only Windows ignores the case of a variable's name.
    if (std::ranges::count(kSettingNames, os::kWindows ? capitals : name) != 0) continue;
    warn_user_once(
        fmt::format("'{}' is not a setting, and is ignored; {}", name, advice_for(capitals)));
  }
}

}  // namespace ndverbs::base
