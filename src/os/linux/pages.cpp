#include "os/pages.hpp"

#include <sys/mman.h>
#include <unistd.h>

#include <cinttypes>
#include <cstdio>
#include <optional>
#include <tuple>

#include "os/linux/page_faults.hpp"

namespace ndverbs::os {
namespace {

// Up to this size, visiting each page is quicker than reading the list of mappings.
constexpr std::size_t kMaxToVisit = std::size_t{1} << 20U;

// Reads one byte of each page, and for kWrite stores it again atomically, since another thread may
// be writing it. The bytes are the program's, so the sanitizers are not to judge the access.
[[gnu::no_sanitize("address", "thread")]] void touch(std::uintptr_t from, std::uintptr_t to,
                                                     std::size_t page_size, PageAccess access) {
  for (; from < to; from = (from | (page_size - 1)) + 1) {
    auto* const byte = reinterpret_cast<volatile char*>(from);
    if (access == PageAccess::kWrite) {
      __atomic_fetch_or(byte, 0, __ATOMIC_RELAXED);
    } else {
      std::ignore = char{*byte};
    }
  }
}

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
  const auto page_size = static_cast<std::size_t>(getpagesize());
  const std::size_t offset = address % page_size;
  void* const page = const_cast<char*>(static_cast<const char*>(start)) - offset;
  if (length <= kMaxToVisit && fault_handler_is_first())
    return access_pages([&] { touch(address, address + length, page_size, access); });
  if (const auto allowed = mappings_allow(address, address + length, access)) return *allowed;
  // msync finds unmapped pages but not missing rights, which are then left to access_pages().
  return msync(page, offset + length, MS_ASYNC) == 0;
}

}  // namespace ndverbs::os
