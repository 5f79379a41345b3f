// Shrinks a long message to 16 bytes that have the same CRC, by carry-less multiplication. One
// routine serves every polynomial. Each lives in a file of its own, compiled for its instructions.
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
};

// `size` is a multiple of kFoldLane and at least kFoldMinimum. `rest` receives one lane.
using FoldFunction = void(const FoldFactors& factors, std::uint32_t state, const std::byte* data,
                          std::size_t size, std::byte* rest);

FoldFunction fold_with_pclmul;
FoldFunction fold_with_vpclmul;

}  // namespace ndverbs::soft
