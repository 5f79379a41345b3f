// The thread on which ND's overlapped requests finish.
#pragma once

#include <atomic>
#include <functional>
#include <memory>
#include <utility>

#include "base/assert.hpp"
#include "base/timer_queue.hpp"
#include "os/completion_port.hpp"
#include "os/fork.hpp"
#include "os/mutex.hpp"
#include "os/thread.hpp"
#include "spi/nd.hpp"

namespace ndverbs::core {

class Dispatcher;

// Guards the state of every connection and listener, and is held while their handlers run. It is
// taken before any data path lock, and never on the data path.
inline os::Mutex control_mutex;

// An OVERLAPPED and its handler, for one ND request at a time. The handler runs once for each
// request, on the dispatcher's thread, even if the call finishes at once. The owner must call
// reap() before destroying the object.
class OverlappedRequest : private OVERLAPPED {
 public:
  using Handler = std::function<void(HRESULT)>;

  // A kControl handler runs with control_mutex held. A kNotice handler runs with the dispatcher's
  // notice_mutex instead, so that a completion queue's notice does not wait for another thread's
  // connect or accept. It must not take control_mutex or use a Timer.
  enum class Kind : std::uint8_t { kControl, kNotice };

  OverlappedRequest(Dispatcher& dispatcher, Handler handler, Kind kind = Kind::kControl)
      : OVERLAPPED{}, dispatcher_(dispatcher), handler_(std::move(handler)), kind_(kind) {}

  // Calls `issue` with the OVERLAPPED, unless the request is pending already.
  template <class Issue>
  void start(spi::IND2Overlapped& object, Issue issue) noexcept {
    if (pending_.exchange(true)) return;
    object_.store(&object);
    const HRESULT status = issue(cleared());
    if (status != spi::kPending) post_completion(status);
  }

  // Schedules the handler with `status`, without an ND call, unless the request is pending.
  void post(HRESULT status) noexcept {
    if (!pending_.exchange(true)) post_completion(status);
  }

  // Waits until the request has finished and its handler has run. `lock` holds the mutex that the
  // handler runs with.
  void reap(os::Lock& lock) noexcept;

 private:
  friend class Dispatcher;

  OVERLAPPED* cleared() noexcept { return &(*static_cast<OVERLAPPED*>(this) = {}); }
  void post_completion(HRESULT status) noexcept;
  void collect() noexcept;

  Dispatcher& dispatcher_;
  Handler handler_;
  Kind kind_;
  // These are atomic because the C++ memory model does not see the completion port's ordering.
  std::atomic<spi::IND2Overlapped*> object_{nullptr};
  std::atomic<HRESULT> own_status_{spi::kSuccess};
  std::atomic<bool> pending_{false};
};

// A timer whose handler runs on the dispatcher's thread. Start it only from a handler, because
// start() does not wake that thread. Stop or destroy it with control_mutex held.
class Timer {
 public:
  Timer(Dispatcher& dispatcher, std::function<void()> handler);

  void start(os::Deadline deadline) noexcept {
    NDVERBS_ASSERT(control_mutex.is_owned());
    timer_.set(deadline);
  }
  void stop() noexcept { start(os::kNever); }

 private:
  base::TimerQueue::Timer timer_;
};

class Dispatcher {
 public:
  // The library's one dispatcher, which lives as long as someone holds it.
  static std::shared_ptr<Dispatcher> shared();

  Dispatcher();
  ~Dispatcher();

  void attach(HANDLE file) { port_.attach(file); }

  // Held while a notice's handler runs. It is taken after control_mutex and before a data path
  // lock.
  os::Mutex& notice_mutex() noexcept { return notice_mutex_; }

 private:
  friend class OverlappedRequest;
  friend class Timer;

  void run() noexcept;
  os::Deadline run_timers() noexcept;
  bool collect_if_notice(OverlappedRequest* finished) noexcept;
  void serve_in_place_of_thread(const OverlappedRequest& awaited) noexcept;

  os::AtWork at_work_;
  os::CompletionPort port_;
  os::Condition collected_;
  os::Mutex notice_mutex_;
  os::Condition notice_collected_;
  base::TimerQueue timers_;
  OVERLAPPED stop_{};
  bool thread_has_begun_ = false;
  os::Thread thread_;
};

}  // namespace ndverbs::core
