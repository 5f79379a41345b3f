#include "os/cpu.hpp"

#ifdef _MSC_VER
#include <intrin.h>
#endif

namespace ndverbs::os {

CpuFeatures cpu_features() noexcept {
#ifndef NDVERBS_X86_64
  return {};
#elif defined(_MSC_VER)
  int registers[4];
  __cpuid(registers, 1);
  const bool narrow = (registers[2] & 2) != 0;
  const bool saves_wide_registers = (registers[2] & (1 << 27)) != 0 && (_xgetbv(0) & 6) == 6;
  __cpuidex(registers, 7, 0);
  return {narrow, saves_wide_registers && (registers[1] & (1 << 5)) != 0 &&
                      (registers[2] & (1 << 10)) != 0};
#else
  __builtin_cpu_init();
  CpuFeatures features;
  features.carryless_multiply = __builtin_cpu_supports("pclmul");
  features.wide_carryless_multiply =
      __builtin_cpu_supports("avx2") && __builtin_cpu_supports("vpclmulqdq");
  return features;
#endif
}

}  // namespace ndverbs::os
