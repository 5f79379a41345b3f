#include "base/first_send.hpp"

#include "base/log.hpp"
#include "base/text.hpp"
#include "os/environment.hpp"

namespace ndverbs::base {

std::optional<std::chrono::milliseconds> first_send_grace() {
  constexpr const char* kName = "NDVERBS_FIRST_SEND_GRACE_MS";
  constexpr std::chrono::milliseconds kDefault(250);
  constexpr std::uint64_t kLongest = 3'600'000;
  const auto text = os::environment_variable(kName);
  if (!text) return kDefault;
  if (equal_ignoring_case(trimmed(*text), "never")) return std::nullopt;
  const auto count = parse_size(*text);
  if (count && *count <= kLongest) return std::chrono::milliseconds(*count);
  warn("{} is '{}'; it takes a number of milliseconds from 0 to {}, or never", kName, *text,
       kLongest);
  return kDefault;
}

}  // namespace ndverbs::base
