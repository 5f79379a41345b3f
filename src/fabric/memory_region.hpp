// Memory registration, and the descriptors that it gives.
#pragma once

#include "fabric/libfabric.hpp"

namespace ndverbs::fabric {

fi_ops_mr* registration_ops() noexcept;

// A descriptor is ND's local token itself, with a high bit so that it is never null.
inline void* descriptor_of(std::uint32_t token) noexcept {
  return reinterpret_cast<void*>(std::uintptr_t{1} << 32 | token);
}

inline bool is_descriptor(const void* descriptor) noexcept {
  return reinterpret_cast<std::uintptr_t>(descriptor) >> 32 == 1;
}

inline std::uint32_t token_of(const void* descriptor) noexcept {
  return static_cast<std::uint32_t>(reinterpret_cast<std::uintptr_t>(descriptor));
}

}  // namespace ndverbs::fabric
