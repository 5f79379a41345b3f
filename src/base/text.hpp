// Reading what people type.
#pragma once

#include <chrono>
#include <cstdint>
#include <initializer_list>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace ndverbs::base {

// Removes surrounding space, and the quotes that `set NAME="value"` keeps on Windows.
std::string_view trimmed(std::string_view text) noexcept;

bool equal_ignoring_case(std::string_view a, std::string_view b) noexcept;

std::string in_capitals(std::string_view text);

// The index of `word` among `choices`, in any letter case. 1, yes and true stand for "on"; 0, no,
// false and none for "off"; and "warning" for "warn".
std::optional<std::size_t> find_choice(std::string_view word,
                                       std::initializer_list<std::string_view> choices) noexcept;

// The trimmed, non-empty items of a list.
std::vector<std::string_view> split(std::string_view list, char separator);

// A count or size: 4096, 0x1000, 4k, 4 KB or 4KiB. Multiples are powers of 1024.
std::optional<std::uint64_t> parse_size(std::string_view text) noexcept;

// A time: 1500, 1500ms, 1.5 s or 2min. A bare number is milliseconds, and the result must be whole.
std::optional<std::chrono::milliseconds> parse_time(std::string_view text) noexcept;

}  // namespace ndverbs::base
