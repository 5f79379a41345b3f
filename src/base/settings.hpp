// Settings, which are environment variables. A bad value is named in a warning, with the values
// that the setting takes, and the default stands.
#pragma once

#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <optional>
#include <string_view>

namespace ndverbs::base {

struct SizeRange {
  std::uint64_t least;
  std::uint64_t most;
};

// Each is empty when the setting is unset or bad.
std::optional<std::uint64_t> size_setting(const char* name, SizeRange range);
std::optional<bool> switch_setting(const char* name);
// The index of the value among `choices`, in any letter case.
std::optional<std::size_t> choice_setting(const char* name,
                                          std::initializer_list<std::string_view> choices);

// For a setting whose text comes from elsewhere.
std::optional<std::uint64_t> checked_size(const char* name, std::string_view text, SizeRange range);

}  // namespace ndverbs::base
