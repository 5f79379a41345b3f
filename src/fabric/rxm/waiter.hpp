// What a completion queue and a counter share: they drive the progress of the endpoints that are
// bound to them, and sleep until one of those has something to do.
#pragma once

#include <vector>

#include "fabric/rxm/thread_lock.hpp"
#include "fabric/wait_object.hpp"

namespace ndverbs::fabric::rxm {

class Endpoint;

class Waiter {
 public:
  Waiter(bool thread_safe, fi_wait_obj kind) : lock_(thread_safe), wait_(kind) {}

  // Called without the endpoint's lock.
  void add(Endpoint& endpoint);
  void remove(Endpoint& endpoint) noexcept;

  void progress() noexcept;

  // Tells of an event of an endpoint's. Any thread may call it.
  void wake() noexcept { wait_.wake(); }
  // Tells of a new entry or count. It costs nothing unless someone may be asleep.
  void wake_if_armed() noexcept {
    if (is_armed_.load() && is_armed_.exchange(false)) wait_.wake();
  }

  // Makes progress until `is_done` holds, and returns 0; or else what WaitObject::sleep() returns.
  template <class IsDone>
  int wait_until(IsDone is_done, os::Deadline deadline) noexcept {
    for (;;) {
      progress();
      if (is_done()) return 0;
      if (os::milliseconds_until(deadline) == 0) return -FI_EAGAIN;
      const std::uint64_t wakes = wait_.wake_count();
      core::DirectWait direct;
      if (!arm(&direct)) continue;
      if (is_done()) return 0;
      if (const int result = wait_.sleep(wakes, deadline, direct); result != 0) return result;
    }
  }

  // Implements fi_trywait, apart from looking at the owner's own entries, which must follow.
  bool prepare_to_sleep() noexcept;
  // Implements FI_GETWAIT and FI_GETWAITOBJ.
  int control(int command, void* argument);

 private:
  // Asks for a wake-up. False if an endpoint has something to do already.
  bool arm(core::DirectWait* direct = nullptr) noexcept;

  ThreadLock lock_;  // Taken before an endpoint's.
  std::vector<Endpoint*> endpoints_;
  WaitObject wait_;
  std::atomic<bool> is_armed_{false};
};

}  // namespace ndverbs::fabric::rxm
