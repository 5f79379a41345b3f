#pragma once

#include "os/pages.hpp"
#include "os/socket.hpp"

namespace ndverbs::os {

// The process's mappings, kept open so that a range can be checked without a visit to each page.
// A forked child must not use its parent's.
class Mappings {
 public:
  Mappings() noexcept;

  // Gives the answer of pages_allow(), and has its rule about locks.
  [[nodiscard]] bool allow(const void* start, std::size_t length, PageAccess access) const noexcept;

 private:
  Socket descriptor_;  // Only on Linux 6.11 and later, which can be asked about one address.
};

}  // namespace ndverbs::os
