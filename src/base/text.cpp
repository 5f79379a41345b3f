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

std::string_view usual_spelling(std::string_view word) {
  constexpr std::pair<std::string_view, std::string_view> kSpellings[] = {
      {"1", "on"},   {"yes", "on"},    {"true", "on"},  {"0", "off"},
      {"no", "off"}, {"false", "off"}, {"none", "off"}, {"warning", "warn"}};
  for (const auto& [other, usual] : kSpellings) {
    if (equal_ignoring_case(word, other)) return usual;
  }
  return word;
}

std::optional<std::uint64_t> milliseconds_in(std::string_view unit) {
  if (find_choice(unit, {"", "ms", "msec"})) return 1;
  if (find_choice(unit, {"s", "sec", "secs", "second", "seconds"})) return 1000;
  if (find_choice(unit, {"m", "min", "mins", "minute", "minutes"})) return 60'000;
  return std::nullopt;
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

std::string in_capitals(std::string_view text) {
  std::string capitals(text);
  for (char& letter : capitals) {
    if (letter >= 'a' && letter <= 'z') letter = static_cast<char>(letter - 'a' + 'A');
  }
  return capitals;
}

std::optional<std::size_t> find_choice(std::string_view word,
                                       std::initializer_list<std::string_view> choices) noexcept {
  const auto* found = std::ranges::find_if(choices, [word](std::string_view choice) {
    return equal_ignoring_case(word, choice) || usual_spelling(word) == choice;
  });
  if (found == choices.end()) return std::nullopt;
  return found - choices.begin();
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

std::optional<std::chrono::milliseconds> parse_time(std::string_view text) noexcept {
  constexpr std::size_t kMaxDigits = 12;  // So that nothing below overflows.
  text = trimmed(text);
  const std::string_view number = text.substr(0, text.find_first_not_of("0123456789."));
  const auto unit = milliseconds_in(trimmed(text.substr(number.size())));
  const std::size_t points = std::ranges::count(number, '.');
  const std::size_t digits = number.size() - points;
  // In "5.000" the point may separate thousands, so milliseconds take none.
  if (!unit || digits == 0 || digits > kMaxDigits || points > (*unit == 1 ? 0U : 1U)) {
    return std::nullopt;
  }
  std::uint64_t scaled = 0;
  std::uint64_t scale = 1;
  for (std::size_t at = 0; at < number.size(); ++at) {
    if (number[at] != '.') scaled = scaled * 10 + (number[at] - '0') * *unit;
    if (at > number.find('.')) scale *= 10;
  }
  if (scaled % scale != 0) return std::nullopt;
  return std::chrono::milliseconds(scaled / scale);
}

}  // namespace ndverbs::base
