// The lock of a domain's data path. A program that serialises its own calls pays for it only while
// the dispatcher has business there too, which is while a connection holds back its sends.
#pragma once

#include <thread>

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

  // For short cuts, which come in two forms. The one for a lock that is not engaged skips it. The
  // other gives way to the long way round unless it gets the lock at once.
  bool engaged() const noexcept { return engaged_; }
  bool try_lock_engaged() noexcept { return mutex_.try_lock(); }
  void unlock_engaged() noexcept {
    if (sharers_ == 0) [[unlikely]]
      engaged_ = false;
    mutex_.unlock();
  }

  // A thread that polls in a loop calls this when it found nothing, or it would starve the others.
  void let_others_in() const noexcept {
    while (mutex_.has_waiters()) std::this_thread::yield();
  }

  // For set-up calls and the dispatcher. The dispatcher may touch the data path's state only
  // between share() and unshare().
  os::Mutex& mutex() noexcept { return mutex_; }

  // Both with the mutex held; share() on a thread of the program.
  void share() noexcept {
    if (sharers_++ == 0) engaged_ = true;
  }
  void unshare() noexcept { --sharers_; }

 private:
  os::Mutex mutex_;
  bool engaged_;  // Only the program's threads touch it, and never if they may be several.
  std::size_t sharers_;
};

using DataGuard = std::lock_guard<DataLock>;

}  // namespace ndverbs::core
