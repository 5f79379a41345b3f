#include "os/mappings.hpp"

#include <fcntl.h>
#include <sys/ioctl.h>

#include <array>
#include <cstdint>

#include "os/fork.hpp"
#include "os/linux/page_faults.hpp"

namespace ndverbs::os {
namespace {

// Linux's struct procmap_query, which Debian 12's headers lack.
struct MappingQuery {
  static constexpr std::uint64_t kReadable = 1;
  static constexpr std::uint64_t kWritable = 2;

  std::uint64_t size = sizeof(MappingQuery);
  std::uint64_t wanted_rights = 0;
  std::uint64_t address = 0;
  std::uint64_t start = 0;
  std::uint64_t end = 0;
  std::array<std::uint64_t, 8> unused{};
};

// The end of the mapping that holds `address`, or 0 unless there is one that allows `access`.
std::uint64_t end_of_mapping(const Socket& mappings, std::uint64_t address, PageAccess access) {
  constexpr auto kProcmapQuery = _IOWR('f', 17, MappingQuery);
  MappingQuery query{.wanted_rights = access == PageAccess::kWrite ? MappingQuery::kWritable
                                                                   : MappingQuery::kReadable,
                     .address = address};
  return ioctl(mappings.handle(), kProcmapQuery, &query) == 0 ? query.end : 0;
}

}  // namespace

Mappings::Mappings() noexcept : descriptor_(open("/proc/thread-self/maps", O_RDONLY | O_CLOEXEC)) {
  set_own_descriptor(descriptor_.handle(), true);
  if (end_of_mapping(descriptor_, reinterpret_cast<std::uintptr_t>(this), PageAccess::kRead) == 0)
    descriptor_.close();
}

// A query that fails proves nothing, so every refusal comes from the slower check.
bool Mappings::allow(const void* start, std::size_t length, PageAccess access) const noexcept {
  install_fault_handler();
  const auto first = reinterpret_cast<std::uintptr_t>(start);
  for (std::uint64_t next = first; descriptor_.handle() != kNoSocket;) {
    next = end_of_mapping(descriptor_, next, access);
    if (next == 0) break;
    if (next - first >= length) return true;
  }
  return pages_allow(start, length, access);
}

}  // namespace ndverbs::os
