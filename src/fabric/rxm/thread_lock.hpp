#pragma once

#include "os/mutex.hpp"

namespace ndverbs::fabric::rxm {

// A lock for what only the program's threads use. It does nothing if the program serialises its own
// calls.
class ThreadLock {
 public:
  explicit ThreadLock(bool thread_safe) noexcept : is_needed_(thread_safe) {}

  void lock() noexcept {
    if (is_needed_) mutex_.lock();
  }
  void unlock() noexcept {
    if (is_needed_) mutex_.unlock();
  }
  void yield_to_waiters() const noexcept { mutex_.yield_to_waiters(); }

 private:
  os::Mutex mutex_;
  bool is_needed_;
};

using ThreadGuard = std::lock_guard<ThreadLock>;

}  // namespace ndverbs::fabric::rxm
