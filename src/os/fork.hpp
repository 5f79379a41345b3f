// A forked child has a copy of our state, with its locks as they stood, but none of our threads. It
// shares each descriptor with its parent. So a library that was in use when the process forked
// cannot be used in the child, and closes its descriptors there. Windows has no fork.
#pragma once

#include <atomic>

#include "os/platform.hpp"

namespace ndverbs::os {

// Marks this library as in use, so that a child forked during its lifetime cannot use the library.
class AtWork {
 public:
  AtWork() noexcept;
  AtWork(const AtWork&) noexcept : AtWork() {}
  AtWork& operator=(const AtWork&) = default;
  ~AtWork() { --count; }

  static inline std::atomic<std::size_t> count{0};
};

// Set in a child that was forked while an AtWork existed, before the child has threads.
inline bool forked_at_work = false;

inline constexpr const char* kForkedAtWork =
    "RDMA cannot be used in a process that was forked while an adapter was open. Fork before "
    "opening anything, or exec in the child";

// Records whether this library owns a descriptor, and so must close it in such a child.
void set_own_descriptor(SocketHandle descriptor, bool own) noexcept;

}  // namespace ndverbs::os
