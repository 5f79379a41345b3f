#include <immintrin.h>

#include <cstring>

#include "soft/wire/crc_fold.hpp"

namespace ndverbs::soft {
namespace {

__m256i load_pair(const std::byte* from) {
  return _mm256_loadu_si256(reinterpret_cast<const __m256i*>(from));
}

__m256i fold_pair(__m256i lanes, __m256i step, const std::byte* later) {
  return _mm256_xor_si256(
      _mm256_xor_si256(_mm256_clmulepi64_epi128(lanes, step, 0x00), load_pair(later)),
      _mm256_clmulepi64_epi128(lanes, step, 0x11));
}

}  // namespace

// Two lanes to an instruction. It shrinks the message to eight lanes, and leaves those to its twin.
void fold_with_vpclmul(const FoldFactors& factors, std::uint32_t state, const std::byte* data,
                       std::size_t size, std::byte* rest) {
  const __m256i step = _mm256_broadcastsi128_si256(
      _mm_loadu_si128(reinterpret_cast<const __m128i*>(&factors.eight_lanes)));
  __m256i a = _mm256_xor_si256(load_pair(data), _mm256_set_epi64x(0, 0, 0, state));
  __m256i b = load_pair(data + 32);
  __m256i c = load_pair(data + 64);
  __m256i d = load_pair(data + 96);
  std::size_t done = kFoldMinimum;
  for (; size - done >= kFoldMinimum; done += kFoldMinimum) {
    a = fold_pair(a, step, data + done);
    b = fold_pair(b, step, data + done + 32);
    c = fold_pair(c, step, data + done + 64);
    d = fold_pair(d, step, data + done + 96);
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

}  // namespace ndverbs::soft
