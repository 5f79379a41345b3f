#include "soft/reactor.hpp"

#include <algorithm>
#include <utility>

#include "base/assert.hpp"

namespace ndverbs::soft {
namespace {

using namespace std::chrono_literals;

// How stale a polling caller lets its view of the other sockets become.
constexpr Duration kSweepInterval = 50us;
// After traffic on a second socket, every poll asks the poller for this long.
constexpr Duration kManyActivePeriod = 2ms;
// Callers count as polling if they do so this often in kParkPeriod. Fewer polls, such as the last
// look before a sleep, leave the thread at work.
constexpr std::uint32_t kBusyPolls = 8;
// The thread takes over this long after callers were last busy.
constexpr Duration kParkPeriod = 1500us;
// Busy callers put off the thread's wake-up when it is this near.
constexpr Duration kPostponeMargin = 200us;
// A caller that has just slept polls a few times before it sleeps again. Those polls leave the
// sockets alone, since the sleep will find whatever has arrived.
constexpr unsigned kPollsBetweenSleeps = 4;

}  // namespace

os::Poller::Watch Reactor::watch(os::SocketHandle socket, os::Poller::Watcher& watcher) {
  NDVERBS_ASSERT(mutex_.is_owned());
  if (!thread_.joinable()) thread_ = os::start_background_thread([this] { run(); });
  return poller_.watch(socket, watcher);
}

void Reactor::poll() {
  NDVERBS_ASSERT(mutex_.is_owned());
  if (polls_to_skip_ != 0) [[unlikely]] {
    --polls_to_skip_;
    return;
  }
  const std::uint32_t polls = polls_.load(std::memory_order_relaxed) + 1;
  polls_.store(polls, std::memory_order_relaxed);
  // If the thread stayed asleep on the sockets, every packet that we take first would wake it.
  if (polls == kBusyPolls) poller_.wake();

  const Time now = Clock::now();
  if (polls % kBusyPolls == 0 && now - std::exchange(polls_counted_at_, now) < kParkPeriod)
    note_busy(now);
  const bool one_active = active_.watcher != nullptr && now >= many_active_until_;
  if (one_active) active_.watcher->on_ready(os::kReadable);
  if (!one_active || now >= next_sweep_) {
    const bool nobody_waits = parked_.load(std::memory_order_relaxed) != 0 && !is_served_;
    suspend_watch(one_active && nobody_waits ? active_ : Source{});
    poller_.dispatch();
    timers_.fire(now);
    next_sweep_ = now + kSweepInterval;
  }
}

// Each wake-up of the parked thread would take some tens of microseconds from a caller that shares
// its processor, as the threads of a pinned process do.
void Reactor::note_busy(Time now) {
  last_busy_.store(now, std::memory_order_relaxed);
  if (now < postponed_to_ - kPostponeMargin || parked_.load(std::memory_order_relaxed) == 0) return;
  postponed_to_ = now + kParkPeriod;
  parking_.move_deadline(postponed_to_);
}

void Reactor::resume_thread() {
  NDVERBS_ASSERT(mutex_.is_owned());
  polls_.store(0, std::memory_order_relaxed);
  if (!is_served_ && parked_.exchange(0) != 0) parking_.wake();
}

void Reactor::add_dependant() {
  ++dependants_;
  resume_thread();
}

bool Reactor::begin_serving() {
  NDVERBS_ASSERT(mutex_.is_owned());
  if (is_served_ || dependants_ != 0) return false;
  is_served_ = true;
  polls_.store(0, std::memory_order_relaxed);
  return true;
}

// The thread stays parked, since the caller is likely to be back within a period.
void Reactor::end_serving() {
  is_served_ = false;
  polls_to_skip_ = kPollsBetweenSleeps;
  if (dependants_ != 0) {
    resume_thread();
  } else {
    polls_.store(kBusyPolls, std::memory_order_relaxed);
    note_busy(Clock::now());
  }
}

bool Reactor::has_busy_callers() const {
  return polls_.load(std::memory_order_relaxed) >= kBusyPolls;
}

void Reactor::stop() {
  if (!thread_.joinable()) return;
  {
    const os::Guard guard(mutex_);
    stopping_ = true;
    resume_thread();
    poller_.wake();
  }
  thread_.join();
}

bool Reactor::wait(os::Lock& lock, Time deadline) {
  // The poller takes one waiter, so a caller that begins to serve first lets the thread leave.
  if (being_taken_over_ || sleeping_until_ != Time::min()) {
    poller_.wake();
    return wait_ended_.wait(lock, deadline);
  }
  suspend_watch({});
  sleeping_until_ = std::min(deadline, timers_.next());
  sleeping_thread_ = std::this_thread::get_id();
  const bool undisturbed = poller_.wait(lock, sleeping_until_);
  sleeping_until_ = Time::min();
  wait_ended_.notify_all();
  timers_.fire(Clock::now());
  return undisturbed;
}

void Reactor::end_wait() {
  poller_.wake();
  wait_ended_.notify_all();
}

// On Windows a thread that is left waiting would collect events, and could not hand them on.
void Reactor::take_over(os::Lock& lock, Time deadline) {
  being_taken_over_ = true;
  poller_.wake();
  // A signal handler may call exit() on the very thread that waits.
  const auto has_left = [this] {
    return sleeping_until_ == Time::min() || sleeping_thread_ == std::this_thread::get_id();
  };
  wait_ended_.wait_for(lock, has_left, deadline);
  being_taken_over_ = false;
  wait_ended_.notify_all();
}

void Reactor::serve() {
  NDVERBS_ASSERT(mutex_.is_owned());
  suspend_watch({});
  poller_.dispatch();
  timers_.fire(Clock::now());
}

void Reactor::run() {
  os::Lock lock(mutex_);
  while (!stopping_) {
    if (is_served_ || has_busy_callers()) {
      park_thread(lock);
    } else {
      wait(lock, kNever);
    }
  }
}

// The thread parks without the lock, so that polling callers never contend with it.
void Reactor::park_thread(os::Lock& lock) {
  parked_ = 1;
  lock.unlock();
  while (parked_ != 0) {
    const Time now = Clock::now();
    Time until = last_busy_.load(std::memory_order_relaxed) + kParkPeriod;
    if (until <= now) {
      polls_.store(0, std::memory_order_relaxed);
      // A caller that moves long messages makes few polls, but is nearly always inside one. One
      // that sleeps sets our timer when it returns.
      const bool is_inside_call = mutex_.is_held();
      if (!is_inside_call && !is_served_) break;
      until = is_inside_call ? now + kParkPeriod : kNever;
    }
    parking_.wait(1, until);
  }
  lock.lock();
  parked_ = 0;
}

void Reactor::forget_active(const os::Poller::Watcher& watcher) {
  if (active_.watcher == &watcher) active_ = {};
  if (suspended_.watcher == &watcher)
    os::Poller::suspend_watch(*std::exchange(suspended_, {}).entry, false);
}

void Reactor::change_active(os::Poller::Watcher& watcher, os::Poller::Entry& entry) {
  if (active_.watcher != nullptr) many_active_until_ = Clock::now() + kManyActivePeriod;
  active_ = {&watcher, &entry};
}

void Reactor::suspend_watch(const Source& source) {
  if (source.entry == suspended_.entry) return;
  const Source before = std::exchange(suspended_, source);
  if (suspended_.entry != nullptr) os::Poller::suspend_watch(*suspended_.entry, true);
  // A socket that cannot be watched again must not be left to hang.
  if (before.entry != nullptr && !os::Poller::suspend_watch(*before.entry, false)) {
    before.watcher->on_ready(os::kHungUp);
  }
}

void Reactor::Timer::set(Time when) {
  if (when == timer_.when()) return;
  NDVERBS_ASSERT(reactor_.mutex_.is_owned());
  timer_.set(when);
  if (when < reactor_.sleeping_until_) reactor_.poller_.wake();
}

}  // namespace ndverbs::soft
