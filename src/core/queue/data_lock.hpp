// The lock of a QueueGroup's data path. A program that serialises its own calls pays for it only
// while the dispatcher uses the group too, which is while a queue pair has a FirstSendGate.
#pragma once

#include "os/mutex.hpp"

namespace ndverbs::core {

class DataLock {
 public:
  explicit DataLock(bool thread_safe) noexcept : engaged_(thread_safe), sharers_(thread_safe) {}

  // For the program's threads.
  void lock() noexcept {
    if (engaged_) mutex_.lock();
  }

  void unlock() noexcept {
    if (engaged_) unlock_engaged();
  }

  // A fast path has two forms. One skips a lock that is not engaged. The other tries the lock once,
  // and leaves the call to the slow path if that fails.
  bool engaged() const noexcept { return engaged_; }
  bool try_lock_engaged() noexcept { return mutex_.try_lock(); }
  void unlock_engaged() noexcept {
    if (sharers_ == 0) [[unlikely]]
      engaged_ = false;
    mutex_.unlock();
  }

  // For set-up calls and the dispatcher. The dispatcher may touch the data path's state only
  // between share() and unshare().
  os::Mutex& mutex() noexcept { return mutex_; }

  // Both are called with the mutex held, and share() only on a thread of the program.
  void share() noexcept {
    if (sharers_++ == 0) engaged_ = true;
  }
  void unshare() noexcept { --sharers_; }

 private:
  os::Mutex mutex_;
  bool engaged_;  // Only the program's thread changes it, and never in a thread-safe group.
  std::size_t sharers_;
};

using DataGuard = std::lock_guard<DataLock>;

}  // namespace ndverbs::core
