#include "base/first_send.hpp"

#include "base/settings.hpp"
#include "base/text.hpp"

namespace ndverbs::base {

std::optional<std::chrono::milliseconds> first_send_grace() {
  using namespace std::chrono_literals;
  constexpr const char* kName = "NDVERBS_FIRST_SEND_GRACE_MS";
  if (equal_ignoring_case(text_setting(kName).value_or(""), "never")) return std::nullopt;
  return time_setting(kName, {0ms, 1h}, "never").value_or(250ms);
}

}  // namespace ndverbs::base
