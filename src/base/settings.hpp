// Settings, which are environment variables. A bad value is named in a warning, with the values
// that the setting takes, and the default stands.
#pragma once

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <optional>
#include <string>
#include <string_view>

namespace ndverbs::base {

struct SizeRange {
  std::uint64_t min;
  std::uint64_t max;
};

struct TimeRange {
  std::chrono::milliseconds min;
  std::chrono::milliseconds max;
};

// Returns the trimmed value. A blank setting counts as unset.
std::optional<std::string> text_setting(const char* name);

// These return nothing when the setting is unset or bad.
std::optional<std::uint64_t> size_setting(const char* name, SizeRange range);
// `other_words` are values that the caller handles itself. The warning lists them too.
std::optional<std::chrono::milliseconds> time_setting(const char* name, TimeRange range,
                                                      std::string_view other_words = {});
std::optional<bool> switch_setting(const char* name);
// The index of the value among `choices`, as find_choice() has it.
std::optional<std::size_t> choice_setting(const char* name,
                                          std::initializer_list<std::string_view> choices);

// Checks a size as size_setting() does, when its text does not come from the environment.
std::optional<std::uint64_t> checked_size(const char* name, std::string_view text, SizeRange range);
// `takes` completes "it takes ...".
void warn_of_bad_value(const char* name, std::string_view text, std::string_view takes);

// Warns of each variable that has the prefix of our settings but is not one of them.
void warn_of_unknown_settings();

}  // namespace ndverbs::base
