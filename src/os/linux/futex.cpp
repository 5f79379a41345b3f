#include "os/futex.hpp"

#include <linux/futex.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <cerrno>
#include <cstdio>
#include <cstdlib>
#include <ctime>

#include "os/fork.hpp"

namespace ndverbs::os {

bool futex_wait(std::atomic<std::uint32_t>& word, std::uint32_t expected,
                Deadline deadline) noexcept {
  // Only posts and polls get this far in a forked child, and no thread is left to wake them.
  if (forked_at_work && deadline == kNever) {
    dprintf(STDERR_FILENO, "ndverbs: error: %s\n", kForkedAtWork);
    std::abort();
  }
  // The kernel takes a time on CLOCK_MONOTONIC, which is the steady clock.
  const auto nanoseconds = std::chrono::nanoseconds(deadline.time_since_epoch()).count();
  const timespec when{nanoseconds / 1'000'000'000, nanoseconds % 1'000'000'000};
  // A timeout is always passed, even for kNever, so that a signal ends the wait as it ends poll().
  return syscall(SYS_futex, &word, FUTEX_WAIT_BITSET_PRIVATE, expected, &when, nullptr,
                 FUTEX_BITSET_MATCH_ANY) == 0 ||
         errno != EINTR;
}

void futex_wake_one(std::atomic<std::uint32_t>& word) noexcept {
  syscall(SYS_futex, &word, FUTEX_WAKE_PRIVATE, 1);
}

void futex_wake_all(std::atomic<std::uint32_t>& word) noexcept {
  syscall(SYS_futex, &word, FUTEX_WAKE_PRIVATE, INT32_MAX);
}

}  // namespace ndverbs::os
