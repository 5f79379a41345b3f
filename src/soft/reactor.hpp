#pragma once

#include <atomic>
#include <functional>

#include "base/timer_queue.hpp"
#include "os/poller.hpp"
#include "os/precise_futex.hpp"
#include "os/thread.hpp"
#include "soft/time.hpp"

namespace ndverbs::soft {

// Does an adapter's I/O: on the callers' threads while they poll or sleep for a result, and
// otherwise on its own thread. Its mutex guards all of the adapter, and is held for every call here
// but stop().
class Reactor {
 public:
  class Timer;

  Reactor() = default;
  Reactor(const Reactor&) = delete;
  Reactor& operator=(const Reactor&) = delete;
  ~Reactor() { stop(); }

  os::Mutex& mutex() { return mutex_; }

  // Starts the thread, if this is the first socket.
  os::Poller::Watch watch(os::SocketHandle socket, os::Poller::Watcher& watcher);
  void finish_forgetting(os::Lock& lock) { poller_.finish_forgetting(lock); }

  // A polling caller reads the latest socket that had data without asking the poller.
  void note_active(os::Poller::Watcher& watcher, os::Poller::Entry& entry) {
    if (active_.watcher != &watcher) [[unlikely]]
      change_active(watcher, entry);
  }
  void forget_active(const os::Poller::Watcher& watcher);

  // Does I/O on the thread of a caller that has found its completion queue empty.
  void poll();
  // Hands the I/O back to the reactor's thread, because the caller is about to sleep.
  void resume_thread();

  // A dependant is a caller that sleeps until someone else's I/O wakes it.
  void add_dependant();
  void remove_dependant() { --dependants_; }

  // Lets a caller take the thread's place, and call wait() until end_serving(). False if another
  // caller has it, or there are dependants, which would be left waiting each time that it returns.
  bool begin_serving();
  void end_serving();
  // Whether callers poll so often that they do the I/O.
  bool has_busy_callers() const;

  // Ends the thread. Whoever still needs progress then calls wait().
  void stop();
  // Sleeps until there is I/O or a timer, and handles it. May return early. False if a signal
  // handler ran.
  bool wait(os::Lock& lock, Time deadline);
  void end_wait();

  // For the end of the process. After take_over(), and for as long as the caller keeps the lock,
  // nobody else collects events, and the caller makes all progress with serve().
  void take_over(os::Lock& lock, Time deadline);
  void serve();

 private:
  struct Source {
    os::Poller::Watcher* watcher = nullptr;
    os::Poller::Entry* entry = nullptr;
  };

  void run();
  void note_busy(Time now);
  void park_thread(os::Lock& lock);
  void change_active(os::Poller::Watcher& watcher, os::Poller::Entry& entry);
  void suspend_watch(const Source& source);

  os::Mutex mutex_;
  os::Poller poller_;
  base::TimerQueue timers_;
  Source active_;
  Source suspended_;  // The active socket, while only polling callers read it.
  Time next_sweep_{};
  Time many_active_until_{};
  Time polls_counted_at_{};  // When polls_ last reached a multiple of kBusyPolls.
  Time postponed_to_{};
  Time sleeping_until_ = Time::min();
  std::thread::id sleeping_thread_;
  std::size_t dependants_ = 0;
  unsigned polls_to_skip_ = 0;
  // The parked thread reads these four, and clears polls_, without the lock.
  std::atomic<bool> is_served_{false};
  std::atomic<Time> last_busy_{};
  std::atomic<std::uint32_t> polls_{0};
  std::atomic<std::uint32_t> parked_{0};
  os::PreciseFutex parking_{parked_};
  bool stopping_ = false;
  bool being_taken_over_ = false;
  os::Condition wait_ended_;
  os::Thread thread_;
};

// Setting a timer allocates nothing. Its action runs outside any other callback.
class Reactor::Timer {
 public:
  Timer(Reactor& reactor, std::function<void()> action)
      : reactor_(reactor), timer_(reactor.timers_, std::move(action)) {}

  Time when() const { return timer_.when(); }
  // kNever cancels the timer.
  void set(Time when);

 private:
  Reactor& reactor_;
  base::TimerQueue::Timer timer_;
};

}  // namespace ndverbs::soft
