#include "base/text.hpp"

#include <algorithm>
#include <charconv>

namespace ndverbs::base {
namespace {

char ascii_lower(char c) { return c >= 'A' && c <= 'Z' ? static_cast<char>(c - 'A' + 'a') : c; }

// The power of two that a unit stands for.
std::optional<unsigned> unit_shift(std::string_view unit) {
  if (unit.empty() || equal_ignoring_case(unit, "b")) return 0;
  const std::size_t prefix = std::string_view("kmg").find(ascii_lower(unit.front()));
  const std::string_view rest = unit.substr(1);
  const bool bytes =
      rest.empty() || equal_ignoring_case(rest, "b") || equal_ignoring_case(rest, "ib");
  if (prefix == std::string_view::npos || !bytes) return std::nullopt;
  return 10 * static_cast<unsigned>(prefix + 1);
}

}  // namespace

std::string_view trimmed(std::string_view text) noexcept {
  constexpr std::string_view kAround = " \t\r\n\"";
  text.remove_prefix(std::min(text.find_first_not_of(kAround), text.size()));
  text.remove_suffix(text.size() - (text.find_last_not_of(kAround) + 1));
  return text;
}

bool equal_ignoring_case(std::string_view a, std::string_view b) noexcept {
  return std::ranges::equal(a, b, {}, ascii_lower, ascii_lower);
}

std::vector<std::string_view> split(std::string_view list, char separator) {
  std::vector<std::string_view> items;
  while (!list.empty()) {
    const std::size_t end = std::min(list.find(separator), list.size());
    if (const auto item = trimmed(list.substr(0, end)); !item.empty()) items.push_back(item);
    list.remove_prefix(std::min(end + 1, list.size()));
  }
  return items;
}

std::optional<std::uint64_t> parse_size(std::string_view text) noexcept {
  text = trimmed(text);
  const bool hexadecimal = text.starts_with("0x") || text.starts_with("0X");
  if (hexadecimal) text.remove_prefix(2);
  std::uint64_t number = 0;
  const char* end = text.data() + text.size();
  const auto [unit, error] = std::from_chars(text.data(), end, number, hexadecimal ? 16 : 10);
  if (error != std::errc{}) return std::nullopt;
  const auto shift = unit_shift(trimmed({unit, end}));
  if (!shift || number > UINT64_MAX >> *shift) return std::nullopt;
  return number << *shift;
}

}  // namespace ndverbs::base
