#include "base/settings.hpp"

#include "base/log.hpp"
#include "base/text.hpp"
#include "os/environment.hpp"

namespace ndverbs::base {

std::optional<std::uint64_t> checked_size(const char* name, std::string_view text,
                                          SizeRange range) {
  const auto size = parse_size(text);
  if (size && *size >= range.least && *size <= range.most) return size;
  warn("{} is '{}'; it takes a whole number from {} to {}, and k, M or G may follow it", name, text,
       range.least, range.most);
  return std::nullopt;
}

std::optional<std::uint64_t> size_setting(const char* name, SizeRange range) {
  const auto text = os::environment_variable(name);
  return text ? checked_size(name, *text, range) : std::nullopt;
}

std::optional<std::size_t> choice_setting(const char* name,
                                          std::initializer_list<std::string_view> choices) {
  const auto text = os::environment_variable(name);
  if (!text) return std::nullopt;
  std::string listed;
  std::size_t index = 0;
  for (const std::string_view choice : choices) {
    if (equal_ignoring_case(trimmed(*text), choice)) return index;
    listed.append(index++ == 0 ? "" : ", ").append(choice);
  }
  warn("{} is '{}'; it takes {}", name, *text, listed);
  return std::nullopt;
}

std::optional<bool> switch_setting(const char* name) {
  const auto index = choice_setting(name, {"on", "off", "1", "0", "yes", "no", "true", "false"});
  if (!index) return std::nullopt;
  return *index % 2 == 0;
}

}  // namespace ndverbs::base
