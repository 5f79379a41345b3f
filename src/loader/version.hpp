#pragma once

#include <rdma/fabric.h>

#include <cstdint>
#include <string>

namespace ndverbs::loader {

// The newest API whose structures we know. It is newer than the headers that we build on.
inline constexpr uint32_t kApiVersion = FI_VERSION(2U, 6U);

inline std::string version_text(uint32_t version) {
  return std::to_string(FI_MAJOR(version)) + "." + std::to_string(FI_MINOR(version));
}

}  // namespace ndverbs::loader
