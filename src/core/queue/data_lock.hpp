// The lock of a completion queue, and of the work queues that report to it. A program that
// serialises its own calls pays for it only while the dispatcher uses the queue too, which is while
// one of its queue pairs has a FirstSendGate.
#pragma once

#include <algorithm>

#include "os/mutex.hpp"

namespace ndverbs::core {

class DataLock {
 public:
  explicit DataLock(bool thread_safe) noexcept : engaged_(thread_safe), sharers_(thread_safe) {}

  // For the program's threads.
  void lock() noexcept {
    if (engaged_) mutex_.lock();
  }

  bool try_lock() noexcept { return !engaged_ || mutex_.try_lock(); }

  void unlock() noexcept {
    if (!engaged_) return;
    if (sharers_ == 0) [[unlikely]]
      engaged_ = false;
    mutex_.unlock();
  }

  // Whether the calling thread may use what the lock guards. For assertions.
  bool is_owned() const noexcept { return !engaged_ || mutex_.is_owned(); }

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
  bool engaged_;  // Only the program's thread changes it, and never if the queue is thread-safe.
  std::size_t sharers_;
};

using DataGuard = std::lock_guard<DataLock>;

// Holds the mutexes of a queue pair's two completion queues, which may be one. They are taken in
// the order of their addresses, since another queue pair may use the same two the other way round.
class BothLocks {
 public:
  BothLocks(DataLock& one, DataLock& other) noexcept : first_(std::min(&one, &other)->mutex()) {
    if (&one != &other) second_ = os::Lock(std::max(&one, &other)->mutex());
  }

 private:
  os::Guard first_;
  os::Lock second_;
};

}  // namespace ndverbs::core
