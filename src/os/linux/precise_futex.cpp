#include "os/precise_futex.hpp"

#include <sys/timerfd.h>
#include <unistd.h>

#include <tuple>

#include "os/linux/checked_descriptor.hpp"

namespace ndverbs::os {

// A futex's timeout cannot be moved, so the thread waits for a timer, and wake() makes that expire.
struct PreciseFutex::State {
  void expire_at(Deadline deadline) const noexcept {
    const auto since_boot = std::chrono::nanoseconds(deadline.time_since_epoch()).count();
    const itimerspec time{.it_value = {since_boot / std::nano::den, since_boot % std::nano::den}};
    timerfd_settime(timer.handle(), TFD_TIMER_ABSTIME, &time, nullptr);
  }

  Socket timer = checked_descriptor(timerfd_create(CLOCK_MONOTONIC, TFD_CLOEXEC), "timerfd_create");
};

PreciseFutex::PreciseFutex(std::atomic<std::uint32_t>& word)
    : word_(word), state_(std::make_unique<State>()) {}

PreciseFutex::~PreciseFutex() = default;

// The word is read after the timer is set, since that may have undone a wake().
void PreciseFutex::wait(std::uint32_t expected, Deadline deadline) noexcept {
  if (deadline != kNever) state_->expire_at(deadline);
  if (word_ != expected) return;
  std::uint64_t expirations = 0;
  std::ignore = read(state_->timer.handle(), &expirations, sizeof expirations);
}

void PreciseFutex::wake() noexcept { state_->expire_at(Deadline(Deadline::duration(1))); }

void PreciseFutex::move_deadline(Deadline deadline) noexcept { state_->expire_at(deadline); }

}  // namespace ndverbs::os
