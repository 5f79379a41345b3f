// A forked child has a copy of our state, with its locks as they stood, but none of our threads.
// It shares each descriptor with its parent. So a library that was at work when the process forked
// cannot be used in the child, and lets go of its descriptors there. Windows has no fork.
#pragma once

#include <atomic>

#include "os/platform.hpp"

namespace ndverbs::os {

// While one of these lives, this library is at work.
class AtWork {
 public:
  AtWork() noexcept;
  AtWork(const AtWork&) noexcept : AtWork() {}
  AtWork& operator=(const AtWork&) = default;
  ~AtWork() { --count; }

  static inline std::atomic<std::size_t> count{0};
};

// Set in a child that was forked while this library was at work, before the child has threads.
inline bool forked_at_work = false;

inline constexpr const char* kForkedAtWork =
    "RDMA cannot be used in a process that was forked while an adapter was open. Fork before "
    "opening anything, or exec in the child";

// Says whether a descriptor is this library's.
void set_own_descriptor(SocketHandle descriptor, bool own) noexcept;

}  // namespace ndverbs::os
