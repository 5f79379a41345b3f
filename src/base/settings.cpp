#include "base/settings.hpp"

#include "base/log.hpp"
#include "base/text.hpp"
#include "os/environment.hpp"

namespace ndverbs::base {

std::optional<std::string> text_setting(const char* name) {
  std::string text(trimmed(os::environment_variable(name).value_or("")));
  if (text.empty()) return std::nullopt;
  return text;
}

void warn_of_bad_value(const char* name, std::string_view text, std::string_view takes) {
  warn_user_once(fmt::format("{} is '{}'; it takes {}", name, text, takes));
}

std::optional<std::uint64_t> checked_size(const char* name, std::string_view text,
                                          SizeRange range) {
  if (trimmed(text).empty()) return std::nullopt;
  const auto size = parse_size(text);
  if (size && *size >= range.min && *size <= range.max) return size;
  warn_of_bad_value(name, text,
                    fmt::format("a whole number from {} to {}, and k, M or G may follow it",
                                range.min, range.max));
  return std::nullopt;
}

std::optional<std::uint64_t> size_setting(const char* name, SizeRange range) {
  return checked_size(name, text_setting(name).value_or(""), range);
}

std::optional<std::chrono::milliseconds> time_setting(const char* name, TimeRange range,
                                                      std::string_view other_words) {
  const auto text = text_setting(name);
  if (!text) return std::nullopt;
  const auto time = parse_time(*text);
  if (time && *time >= range.min && *time <= range.max) return time;
  warn_of_bad_value(name, *text,
                    fmt::format("a time from {} to {} ms, such as 500, 500ms, 1.5s or 2min{}{}",
                                range.min.count(), range.max.count(),
                                other_words.empty() ? "" : ", or ", other_words));
  return std::nullopt;
}

std::optional<std::size_t> choice_setting(const char* name,
                                          std::initializer_list<std::string_view> choices) {
  const auto text = text_setting(name);
  if (!text) return std::nullopt;
  if (const auto index = find_choice(*text, choices)) return index;
  std::string listed;
  for (const std::string_view choice : choices) {
    listed.append(listed.empty() ? "" : ", ").append(choice);
  }
  warn_of_bad_value(name, *text, listed);
  return std::nullopt;
}

std::optional<bool> switch_setting(const char* name) {
  const auto index = choice_setting(name, {"on", "off"});
  if (!index) return std::nullopt;
  return *index == 0;
}

}  // namespace ndverbs::base
