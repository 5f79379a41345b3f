#include <immintrin.h>

#include <cstring>

#include "soft/wire/crc_fold.hpp"

namespace ndverbs::soft {
namespace {

__m128i load_lane(const void* from) {
  __m128i lane;
  std::memcpy(&lane, from, sizeof lane);
  return lane;
}

__m128i fold_onto(__m128i lane, __m128i step, __m128i later) {
  return _mm_xor_si128(_mm_xor_si128(_mm_clmulepi64_si128(lane, step, 0x00), later),
                       _mm_clmulepi64_si128(lane, step, 0x11));
}

// Named members, since compilers keep those in registers more reliably than an array.
struct FourLanes {
  __m128i a, b, c, d;
};

FourLanes load_four(const std::byte* from) {
  return {load_lane(from), load_lane(from + 16), load_lane(from + 32), load_lane(from + 48)};
}

inline FourLanes fold_four(const FourLanes& lanes, __m128i step, const FourLanes& later) {
  return {fold_onto(lanes.a, step, later.a), fold_onto(lanes.b, step, later.b),
          fold_onto(lanes.c, step, later.c), fold_onto(lanes.d, step, later.d)};
}

inline __m128i merge_four(__m128i earlier, __m128i step, const FourLanes& lanes) {
  const __m128i half = fold_onto(fold_onto(earlier, step, lanes.a), step, lanes.b);
  return fold_onto(fold_onto(half, step, lanes.c), step, lanes.d);
}

}  // namespace

void fold_with_pclmul(const FoldFactors& factors, std::uint32_t state, const std::byte* data,
                      std::size_t size, std::byte* rest) {
  FourLanes front = load_four(data);
  FourLanes back = load_four(data + 64);
  front.a = _mm_xor_si128(front.a, _mm_cvtsi32_si128(static_cast<int>(state)));

  const __m128i far_step = load_lane(&factors.eight_lanes);
  std::size_t done = kFoldMinimum;
  for (; size - done >= kFoldMinimum; done += kFoldMinimum) {
    front = fold_four(front, far_step, load_four(data + done));
    back = fold_four(back, far_step, load_four(data + done + 64));
  }

  const __m128i step = load_lane(&factors.one_lane);
  __m128i lane = merge_four(merge_four(_mm_setzero_si128(), step, front), step, back);
  for (; done < size; done += kFoldLane) {
    lane = fold_onto(lane, step, load_lane(data + done));
  }
  std::memcpy(rest, &lane, sizeof lane);
}

}  // namespace ndverbs::soft
