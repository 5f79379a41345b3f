#include "os/pages.hpp"

#include "os/platform.hpp"

namespace ndverbs::os {

bool pages_allow(const void* start, std::size_t length, PageAccess access) noexcept {
  constexpr DWORD kWritable =
      PAGE_READWRITE | PAGE_WRITECOPY | PAGE_EXECUTE_READWRITE | PAGE_EXECUTE_WRITECOPY;
  constexpr DWORD kReadable = kWritable | PAGE_READONLY | PAGE_EXECUTE_READ;
  const DWORD enough = access == PageAccess::kWrite ? kWritable : kReadable;
  for (const auto* next = static_cast<const char*>(start); length > 0;) {
    MEMORY_BASIC_INFORMATION region{};
    if (VirtualQuery(next, &region, sizeof region) == 0 || region.State != MEM_COMMIT ||
        (region.Protect & enough) == 0 || (region.Protect & PAGE_GUARD) != 0) {
      return false;
    }
    const char* const end = static_cast<const char*>(region.BaseAddress) + region.RegionSize;
    const auto covered = static_cast<std::size_t>(end - next);
    if (covered >= length) break;
    length -= covered;
    next = end;
  }
  return true;
}

}  // namespace ndverbs::os
