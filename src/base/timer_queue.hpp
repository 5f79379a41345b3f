// Timers in the order of their deadlines. The queue reads no clock and takes no lock.
#pragma once

#include <functional>
#include <map>
#include <utility>

#include "os/futex.hpp"

namespace ndverbs::base {

class TimerQueue {
 public:
  class Timer;

  // The earliest deadline, or kNever.
  os::Deadline next() const noexcept {
    return timers_.empty() ? os::kNever : timers_.begin()->first;
  }

  // Stops each timer that is due at `now` and runs its action, which may set or stop any timer.
  void fire(os::Deadline now);

 private:
  using Timers = std::multimap<os::Deadline, Timer*>;

  Timers timers_;
};

// A timer allocates when it is made, so that setting it cannot fail.
class TimerQueue::Timer {
 public:
  Timer(TimerQueue& queue, std::function<void()> action)
      : timers_(queue.timers_),
        action_(std::move(action)),
        spare_(Timers{{os::kNever, this}}.extract(os::kNever)) {}
  Timer(const Timer&) = delete;
  Timer& operator=(const Timer&) = delete;
  ~Timer() { set(os::kNever); }

  os::Deadline when() const noexcept { return spare_.empty() ? place_->first : os::kNever; }

  // kNever stops the timer.
  void set(os::Deadline when) noexcept {
    if (spare_.empty()) spare_ = timers_.extract(place_);
    if (when == os::kNever) return;
    spare_.key() = when;
    place_ = timers_.insert(std::exchange(spare_, {}));
  }

 private:
  friend TimerQueue;

  Timers& timers_;
  std::function<void()> action_;
  Timers::node_type spare_;  // The timer's node, while that is not in the queue.
  Timers::iterator place_;
};

inline void TimerQueue::fire(os::Deadline now) {
  while (!timers_.empty() && next() <= now) {
    Timer& timer = *timers_.begin()->second;
    timer.set(os::kNever);
    timer.action_();
  }
}

}  // namespace ndverbs::base
