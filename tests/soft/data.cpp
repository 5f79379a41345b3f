#include "soft/data.hpp"

#include <algorithm>
#include <cstring>
#include <string>

namespace ndverbs::test {

// The pattern repeats after a prime number of bytes, so it is quick to make and hides no misplaced
// block.
Data pattern(std::size_t size, std::uint32_t seed) {
  constexpr std::size_t kPeriod = 8191;
  Data bytes(size);
  std::uint32_t state = seed * 0x9e3779b9U + 1;
  for (std::size_t i = 0; i < std::min(size, kPeriod); ++i) {
    state = state * 1664525U + 1013904223U;
    bytes[i] = static_cast<std::byte>(state >> 24U);
  }
  for (std::size_t done = kPeriod; done < size; done += kPeriod) {
    std::memcpy(&bytes[done], bytes.data(), std::min(kPeriod, size - done));
  }
  return bytes;
}

Data hex(std::string_view digits) {
  std::string packed(digits);
  std::erase(packed, ' ');
  Data bytes;
  for (std::size_t i = 0; i < packed.size(); i += 2) {
    bytes.push_back(static_cast<std::byte>(std::stoi(packed.substr(i, 2), nullptr, 16)));
  }
  return bytes;
}

Data text(std::string_view characters) {
  const auto bytes = std::as_bytes(std::span(characters));
  return {bytes.begin(), bytes.end()};
}

Data operator+(Data front, const Data& back) {
  front.insert(front.end(), back.begin(), back.end());
  return front;
}

std::ostream& operator<<(std::ostream& out, const Done& done) {
  return out << '#' << done.number << ' ' << spi::status_text(done.status) << ' ' << done.bytes;
}

}  // namespace ndverbs::test
