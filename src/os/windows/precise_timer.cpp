#include "os/windows/precise_timer.hpp"

#include <ratio>

namespace ndverbs::os {
namespace {

constexpr DWORD kHighResolution = 2;  // CREATE_WAITABLE_TIMER_HIGH_RESOLUTION

using TimerUnits = std::chrono::duration<LONGLONG, std::ratio<1, 10'000'000>>;

}  // namespace

PreciseTimer::PreciseTimer() noexcept
    : timer_(CreateWaitableTimerExW(nullptr, nullptr, kHighResolution,
                                    SYNCHRONIZE | TIMER_MODIFY_STATE)) {}

PreciseTimer::Outcome PreciseTimer::wait(HANDLE object, Deadline deadline) noexcept {
  const Deadline now = Clock::now();
  if (deadline <= now) return kExpired;
  // A negative time counts from now. Setting the timer also takes back an earlier expiry.
  const LARGE_INTEGER due{.QuadPart = -std::chrono::ceil<TimerUnits>(deadline - now).count()};
  if (!timer_ || SetWaitableTimer(timer_.get(), &due, 0, nullptr, nullptr, FALSE) == 0) {
    return kFailed;
  }
  const HANDLE objects[] = {object, timer_.get()};
  switch (WaitForMultipleObjects(2, objects, FALSE, INFINITE)) {
    case WAIT_OBJECT_0: return kSignalled;
    case WAIT_OBJECT_0 + 1: return kExpired;
    default: return kFailed;
  }
}

}  // namespace ndverbs::os
