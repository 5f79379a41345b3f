// A lock that costs one instruction each way when free, and its condition variable. Neither has a
// destructor, so a static one is safe while the process exits.
#pragma once

#include <atomic>
#include <cstdint>
#include <mutex>
#include <thread>

#include "os/futex.hpp"
#include "os/platform.hpp"

namespace ndverbs::os {

class Mutex {
 public:
  void lock() noexcept {
    if (!try_lock()) [[unlikely]]
      lock_contended();
  }

  bool try_lock() noexcept {
    if ((word_.fetch_or(kHeld, std::memory_order_acquire) & kHeld) != 0) return false;
    set_owned(true);
    return true;
  }

  void unlock() noexcept {
    set_owned(false);
    if (word_.fetch_sub(kHeld, std::memory_order_release) != kHeld) [[unlikely]]
      wake_waiter();
  }

  // Only a hint, since another thread may take or release the lock at once.
  bool is_held() const noexcept { return (word_.load(std::memory_order_relaxed) & kHeld) != 0; }

  // Whether the calling thread holds the lock. It is for NDVERBS_ASSERT alone, since a build
  // without assertions does not record the owner.
  bool is_owned() const noexcept { return is_held() && is_owner(); }

  // The lock is not fair, so a thread that takes it in a loop calls this in between. The wait has a
  // limit, since other threads may go on wanting the lock for ever.
  void yield_to_waiters() const noexcept {
    constexpr int kMaxYields = 100;
    for (int yields = 0; word_.load(std::memory_order_relaxed) >= kWaiter && yields < kMaxYields;
         ++yields) {
      std::this_thread::yield();
    }
  }

 private:
  // The word is the held bit, and above it the number of waiters.
  static constexpr std::uint32_t kHeld = 1;
  static constexpr std::uint32_t kWaiter = 2;

  NDVERBS_COLD void wake_waiter() noexcept { futex_wake_one(word_); }
  NDVERBS_COLD void lock_contended() noexcept {
    word_.fetch_add(kWaiter, std::memory_order_relaxed);
    for (std::uint32_t seen = 0;
         ((seen = word_.fetch_or(kHeld, std::memory_order_acquire)) & kHeld) != 0;) {
      futex_wait(word_, seen, kNever);
    }
    word_.fetch_sub(kWaiter, std::memory_order_relaxed);
    set_owned(true);
  }

  std::atomic<std::uint32_t> word_{0};

#if NDVERBS_CHECKS_ASSERTIONS
  // The owner is kept as a hash, because std::thread::id cannot be initialised at compile time.
  static std::size_t this_thread() noexcept {
    return std::hash<std::thread::id>{}(std::this_thread::get_id());
  }
  void set_owned(bool owned) noexcept {
    owner_.store(owned ? this_thread() : 0, std::memory_order_relaxed);
  }
  bool is_owner() const noexcept { return owner_.load(std::memory_order_relaxed) == this_thread(); }

  std::atomic<std::size_t> owner_{0};
#else
  static void set_owned(bool /*owned*/) noexcept {}
  static bool is_owner() noexcept { return true; }
#endif
};

using Lock = std::unique_lock<Mutex>;
using Guard = std::lock_guard<Mutex>;

// A condition variable. Every call, notify_all() included, is made with its one mutex held.
class Condition {
 public:
  // May return early. False if a signal handler ran.
  bool wait(Lock& lock, Deadline deadline = kNever) noexcept {
    const std::uint32_t seen = generation_.load(std::memory_order_relaxed);
    ++sleepers_;
    lock.mutex()->unlock();
    const bool undisturbed = futex_wait(generation_, seen, deadline);
    lock.mutex()->lock();
    --sleepers_;
    return undisturbed;
  }

  // False if the deadline came first.
  template <class Predicate>
  bool wait_for(Lock& lock, Predicate ready, Deadline deadline = kNever) {
    while (!ready()) {
      if (deadline != kNever && Clock::now() >= deadline) return false;
      wait(lock, deadline);
    }
    return true;
  }

  void notify_all() noexcept {
    if (sleepers_ == 0) return;
    generation_.fetch_add(1, std::memory_order_relaxed);
    futex_wake_all(generation_);
  }

 private:
  std::atomic<std::uint32_t> generation_{0};
  std::uint32_t sleepers_ = 0;
};

}  // namespace ndverbs::os
