#include "os/pages.hpp"

#include <sys/mman.h>
#include <unistd.h>

#include <cinttypes>
#include <cstdio>
#include <optional>

#include "os/linux/page_faults.hpp"

namespace ndverbs::os {
namespace {

// Up to this size, having the kernel visit each page is quicker than reading the list of mappings.
constexpr std::size_t kMaxToPopulate = std::size_t{1} << 20U;

// Returns nothing if the list of mappings cannot be read.
std::optional<bool> mappings_allow(std::uintptr_t from, std::uintptr_t to, PageAccess access) {
  const std::unique_ptr<FILE, int (*)(FILE*)> list(std::fopen("/proc/thread-self/maps", "re"),
                                                   std::fclose);
  if (!list) return std::nullopt;
  std::uintptr_t start = 0;
  std::uintptr_t end = 0;
  char rights[5] = {};
  // NOLINTNEXTLINE(bugprone-unchecked-string-to-number-conversion): the kernel wrote the numbers.
  while (std::fscanf(list.get(), "%" SCNxPTR "-%" SCNxPTR " %4s%*[^\n]", &start, &end, rights) ==
         3) {
    if (end <= from) continue;
    const bool allowed = rights[1] == 'w' || (rights[0] == 'r' && access == PageAccess::kRead);
    if (start > from || !allowed) return false;
    if (end >= to) return true;
    from = end;
  }
  return false;
}

}  // namespace

bool pages_allow(const void* start, std::size_t length, PageAccess access) noexcept {
  install_fault_handler();
  const auto address = reinterpret_cast<std::uintptr_t>(start);
  if (length == 0) return true;
  if (length > UINTPTR_MAX - address) return false;
  const std::size_t offset = address % static_cast<std::size_t>(getpagesize());
  void* const page = const_cast<char*>(static_cast<const char*>(start)) - offset;
  // A failure proves nothing: madvise always fails before Linux 5.14, and on a device's memory.
  const int advice = access == PageAccess::kWrite ? MADV_POPULATE_WRITE : MADV_POPULATE_READ;
  if (length <= kMaxToPopulate && madvise(page, offset + length, advice) == 0) return true;
  if (const auto allowed = mappings_allow(address, address + length, access)) return *allowed;
  // msync finds unmapped pages but not missing rights, which are then left to access_pages().
  return msync(page, offset + length, MS_ASYNC) == 0;
}

}  // namespace ndverbs::os
