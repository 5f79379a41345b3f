#include "os/mappings.hpp"

namespace ndverbs::os {

Mappings::Mappings() noexcept = default;

// VirtualQuery already answers for a whole mapping.
// NOLINTNEXTLINE(readability-convert-member-functions-to-static): Linux's needs the object.
bool Mappings::allow(const void* start, std::size_t length, PageAccess access) const noexcept {
  return pages_allow(start, length, access);
}

}  // namespace ndverbs::os
