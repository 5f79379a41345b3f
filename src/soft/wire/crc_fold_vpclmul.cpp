#include <immintrin.h>

#include <cstring>

#include "os/platform.hpp"
#include "soft/wire/crc_fold.hpp"

namespace ndverbs::soft {
namespace {

__m256i load_pair(const std::byte* from) {
  return _mm256_loadu_si256(reinterpret_cast<const __m256i*>(from));
}

__m256i load_step(const FoldStep& step) {
  return _mm256_broadcastsi128_si256(_mm_loadu_si128(reinterpret_cast<const __m128i*>(&step)));
}

__m256i fold_pair(__m256i lanes, __m256i step, __m256i later) {
  return _mm256_xor_si256(_mm256_xor_si256(_mm256_clmulepi64_epi128(lanes, step, 0x00), later),
                          _mm256_clmulepi64_epi128(lanes, step, 0x11));
}

__m256i with_state(__m256i lanes, std::uint32_t state) {
  return _mm256_xor_si256(lanes,
                          _mm256_zextsi128_si256(_mm_cvtsi32_si128(static_cast<int>(state))));
}

// Loads four lanes as two: the CRC instruction absorbs the first two, and its result is added to
// the lanes that follow.
NDVERBS_INLINE __m256i load_absorbing(const std::byte* from, std::uint64_t state = 0) {
  const auto extend = [&](std::size_t offset) {
    std::uint64_t word = 0;
    std::memcpy(&word, from + offset, sizeof word);
    state = _mm_crc32_u64(state, word);
  };
  extend(0);
  extend(8);
  extend(16);
  extend(24);
  return with_state(load_pair(from + 32), static_cast<std::uint32_t>(state));
}

}  // namespace

// Folds two lanes with each instruction, down to eight lanes, which fold_with_pclmul() finishes.
void fold_with_vpclmul(const FoldFactors& factors, std::uint32_t state, const std::byte* data,
                       std::size_t size, std::byte* rest) {
  const __m256i step = load_step(factors.eight_lanes);
  __m256i a = with_state(load_pair(data), state);
  __m256i b = load_pair(data + 32);
  __m256i c = load_pair(data + 64);
  __m256i d = load_pair(data + 96);
  std::size_t done = kFoldMinimum;
  for (; size - done >= kFoldMinimum; done += kFoldMinimum) {
    a = fold_pair(a, step, load_pair(data + done));
    b = fold_pair(b, step, load_pair(data + done + 32));
    c = fold_pair(c, step, load_pair(data + done + 64));
    d = fold_pair(d, step, load_pair(data + done + 96));
  }

  std::byte shrunk[2 * kFoldMinimum];
  auto* const pairs = reinterpret_cast<__m256i*>(shrunk);
  _mm256_storeu_si256(pairs, a);
  _mm256_storeu_si256(pairs + 1, b);
  _mm256_storeu_si256(pairs + 2, c);
  _mm256_storeu_si256(pairs + 3, d);
  std::size_t filled = kFoldMinimum;
  for (; done < size; done += kFoldLane, filled += kFoldLane) {
    std::memcpy(shrunk + filled, data + done, kFoldLane);
  }
  _mm256_zeroupper();
  fold_with_pclmul(factors, 0, shrunk, filled, rest);
}

// The CRC instruction has a unit of its own, so it takes half of the bytes at no cost in time.
void fold_with_vpclmul_and_crc32(const FoldFactors& factors, std::uint32_t state,
                                 const std::byte* data, std::size_t size, std::byte* rest) {
  constexpr std::size_t kStride = 16 * kFoldLane;
  if (size < 8 * kStride) {
    fold_with_vpclmul(factors, state, data, size, rest);
    return;
  }
  const __m256i step = load_step(factors.sixteen_lanes);
  __m256i a = load_absorbing(data, state);
  __m256i b = load_absorbing(data + 64);
  __m256i c = load_absorbing(data + 128);
  __m256i d = load_absorbing(data + 192);
  std::size_t done = kStride;
  for (; size - done >= kStride; done += kStride) {
    a = fold_pair(a, step, load_absorbing(data + done));
    b = fold_pair(b, step, load_absorbing(data + done + 64));
    c = fold_pair(c, step, load_absorbing(data + done + 128));
    d = fold_pair(d, step, load_absorbing(data + done + 192));
  }

  std::byte shrunk[2 * kStride]{};
  auto* const pairs = reinterpret_cast<__m256i*>(shrunk);
  _mm256_storeu_si256(pairs + 1, a);
  _mm256_storeu_si256(pairs + 3, b);
  _mm256_storeu_si256(pairs + 5, c);
  _mm256_storeu_si256(pairs + 7, d);
  std::memcpy(shrunk + kStride, data + done, size - done);
  fold_with_vpclmul(factors, 0, shrunk, kStride + size - done, rest);
}

}  // namespace ndverbs::soft
