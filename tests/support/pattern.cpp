#include "support/pattern.hpp"

#include <algorithm>
#include <cstdint>
#include <cstring>

namespace ndverbs::test {

std::string pattern(std::size_t size, std::size_t seed) {
  constexpr std::uint64_t kOddMultiplier = 0x9e3779b97f4a7c15;
  std::string bytes(size, '\0');
  for (std::size_t offset = 0; offset < size; offset += sizeof(std::uint64_t)) {
    std::uint64_t word = (offset + 1 + (seed * kOddMultiplier)) * kOddMultiplier;
    word ^= word >> 32U;
    std::memcpy(&bytes[offset], &word, std::min(sizeof word, size - offset));
  }
  return bytes;
}

}  // namespace ndverbs::test
