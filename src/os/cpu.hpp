// The optional instructions that this processor and its system let us use.
#pragma once

#if defined(__x86_64__) || defined(_M_X64)
#define NDVERBS_X86_64
#endif

namespace ndverbs::os {

struct CpuFeatures {
  bool carryless_multiply = false;
  bool wide_carryless_multiply = false;  // VPCLMULQDQ on 256 bits, with AVX2.
};

CpuFeatures cpu_features() noexcept;

}  // namespace ndverbs::os
