#pragma once

#include <array>
#include <cstdint>

#include "soft/wire/bytes.hpp"
#include "soft/wire/crc_fold.hpp"

namespace ndverbs::soft {

// A bit-reflected 32-bit CRC. Start from kCrcSeed, extend over each piece, and invert the result.
class Crc {
 public:
  explicit Crc(std::uint32_t reflected_polynomial);

  // Uses the fastest method that this processor has.
  [[nodiscard]] std::uint32_t extend(std::uint32_t state, ConstBytes data) const;
  [[nodiscard]] std::uint32_t extend_by_table(std::uint32_t state, ConstBytes data) const;

 private:
  std::array<std::array<std::uint32_t, 256>, 8> tables_{};
  FoldFactors factors_{};
  FoldFunction* fold_ = nullptr;
};

inline constexpr std::uint32_t kCrcSeed = 0xffffffff;

// Castagnoli's polynomial, which iWARP uses.
inline constexpr std::uint32_t kCrc32cPolynomial = 0x82f63b78;
const Crc& crc32c();
// Ethernet's polynomial, which RoCE's ICRC uses.
inline constexpr std::uint32_t kCrc32Polynomial = 0xedb88320;
const Crc& crc32();

}  // namespace ndverbs::soft
