// What a thread sleeps on until a queue has an entry, inside sread or in the program's own poll().
#pragma once

#include <optional>

#include "core/queue/direct_notify.hpp"
#include "fabric/libfabric.hpp"
#include "os/mutex.hpp"
#include "os/wait_descriptor.hpp"

namespace ndverbs::fabric {

// Thread-safe.
class WaitObject {
 public:
  // Throws for an unsupported kind.
  explicit WaitObject(fi_wait_obj kind);

  // Wakes sleepers, and makes the descriptor readable until clear().
  void wake() noexcept;
  void clear() noexcept;

  // Read this count before looking at the queue, so that no wake-up between the two is missed.
  std::uint64_t wake_count() const noexcept { return wakes_.load(); }
  // Returns 0 when woken, -FI_EAGAIN at the deadline, and as on Linux -FI_EINTR after a signal
  // handler has run.
  int sleep(std::uint64_t seen_wakes, os::Deadline deadline) noexcept;
  // The same, but if `direct` has begun, its notification also ends the sleep. It is ended here.
  int sleep(std::uint64_t seen_wakes, os::Deadline deadline, core::DirectWait& direct) noexcept;

  // Implements FI_GETWAIT and FI_GETWAITOBJ.
  int control(int command, void* argument);

 private:
  fi_wait_obj kind_;
  os::Mutex mutex_;
  os::Condition woken_;
  std::atomic<std::uint64_t> wakes_{0};
  core::DirectNotify* direct_ = nullptr;  // While a thread sleeps on it.
  bool raised_ = false;
  std::optional<os::WaitDescriptor> descriptor_;  // Made when the program first asks for it.
};

}  // namespace ndverbs::fabric
