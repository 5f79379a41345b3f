#include "os/precise_futex.hpp"

#include <system_error>

#include "os/windows/error_text.hpp"
#include "os/windows/precise_timer.hpp"

namespace ndverbs::os {

// WaitOnAddress cannot wait for a timer too, so an event stands for the word.
struct PreciseFutex::State {
  PreciseTimer timer;
  FileHandle event{CreateEventW(nullptr, FALSE, FALSE, nullptr)};
};

PreciseFutex::PreciseFutex(std::atomic<std::uint32_t>& word)
    : word_(word), state_(std::make_unique<State>()) {
  if (!state_->event) {
    throw std::system_error(static_cast<int>(GetLastError()), windows_category(), "CreateEvent");
  }
}

PreciseFutex::~PreciseFutex() = default;

// The event may still be set by a wake() that found nobody asleep.
void PreciseFutex::wait(std::uint32_t expected, Deadline deadline) noexcept {
  HANDLE event = state_->event.get();
  const bool is_set = deadline == kNever || state_->timer.set(deadline);
  PreciseTimer::Outcome outcome = is_set ? PreciseTimer::kSignalled : PreciseTimer::kFailed;
  while (outcome == PreciseTimer::kSignalled && word_ == expected)
    outcome = state_->timer.wait(event);
  // Without the timer no deadline can be moved, so the wait is always a short one.
  if (outcome == PreciseTimer::kFailed) WaitForSingleObject(event, 1);
}

void PreciseFutex::wake() noexcept { SetEvent(state_->event.get()); }

void PreciseFutex::move_deadline(Deadline deadline) noexcept { state_->timer.set(deadline); }

}  // namespace ndverbs::os
