#include "os/windows/precise_timer.hpp"

#include <algorithm>
#include <ratio>
#include <system_error>

#include "os/windows/error_text.hpp"

namespace ndverbs::os {
namespace {

constexpr DWORD kHighResolution = 2;  // CREATE_WAITABLE_TIMER_HIGH_RESOLUTION

using TimerUnits = std::chrono::duration<LONGLONG, std::ratio<1, 10'000'000>>;

HANDLE create_timer() {
  for (const DWORD flags : {kHighResolution, DWORD{0}}) {
    if (HANDLE timer =
            CreateWaitableTimerExW(nullptr, nullptr, flags, SYNCHRONIZE | TIMER_MODIFY_STATE))
      return timer;
  }
  throw std::system_error(static_cast<int>(GetLastError()), windows_category(),
                          "CreateWaitableTimer");
}

}  // namespace

PreciseTimer::PreciseTimer() : timer_(create_timer()) {}

bool PreciseTimer::set(Deadline deadline) noexcept {
  const TimerUnits left = std::chrono::ceil<TimerUnits>(deadline - Clock::now());
  // A negative time counts from now.
  const LARGE_INTEGER due{.QuadPart = -std::max<LONGLONG>(left.count(), 1)};
  return SetWaitableTimer(timer_.get(), &due, 0, nullptr, nullptr, FALSE) != 0;
}

PreciseTimer::Outcome PreciseTimer::wait(HANDLE object) noexcept {
  const HANDLE objects[] = {object, timer_.get()};
  switch (WaitForMultipleObjects(2, objects, FALSE, INFINITE)) {
    case WAIT_OBJECT_0: return kSignalled;
    case WAIT_OBJECT_0 + 1: return kExpired;
    default: return kFailed;
  }
}

}  // namespace ndverbs::os
