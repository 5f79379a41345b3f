// Shrinks a long message to 16 bytes that have the same CRC, by carry-less multiplication. Each
// routine lives in a file that is compiled for its instructions.
#pragma once

#include <cstddef>
#include <cstdint>

namespace ndverbs::soft {

inline constexpr std::size_t kFoldLane = 16;
inline constexpr std::size_t kFoldMinimum = 8 * kFoldLane;

// What the two halves of a lane are multiplied by to move it some distance down the message.
struct FoldStep {
  std::uint64_t low;
  std::uint64_t high;
};

struct FoldFactors {
  FoldStep one_lane;
  FoldStep eight_lanes;
  FoldStep sixteen_lanes;
};

// `size` is a multiple of kFoldLane and at least kFoldMinimum. `rest` receives one lane.
using FoldFunction = void(const FoldFactors& factors, std::uint32_t state, const std::byte* data,
                          std::size_t size, std::byte* rest);

FoldFunction fold_with_pclmul;
FoldFunction fold_with_vpclmul;
FoldFunction fold_with_vpclmul_and_crc32;  // For Castagnoli's polynomial alone.

}  // namespace ndverbs::soft
