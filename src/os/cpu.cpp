#include "os/cpu.hpp"

#ifdef _MSC_VER
#include <intrin.h>
#endif

namespace ndverbs::os {

CpuFeatures cpu_features() noexcept {
#if !defined(NDVERBS_X86_64)
  return {};
#elif defined(_MSC_VER)
  int registers[4];
  __cpuid(registers, 1);
  return {.carryless_multiply = (registers[2] & 2) != 0};
#else
  __builtin_cpu_init();
  CpuFeatures features;
  features.carryless_multiply = __builtin_cpu_supports("pclmul");
  return features;
#endif
}

}  // namespace ndverbs::os
