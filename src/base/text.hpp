// Reading what people type.
#pragma once

#include <cstdint>
#include <optional>
#include <string_view>
#include <vector>

namespace ndverbs::base {

// Without surrounding space, or the quotes that `set NAME="value"` keeps on Windows.
std::string_view trimmed(std::string_view text) noexcept;

bool equal_ignoring_case(std::string_view a, std::string_view b) noexcept;

// The trimmed, non-empty items of a list.
std::vector<std::string_view> split(std::string_view list, char separator);

// A count or size: 4096, 0x1000, 4k, 4 KB or 4KiB. Multiples are powers of 1024.
std::optional<std::uint64_t> parse_size(std::string_view text) noexcept;

}  // namespace ndverbs::base
