#include "core/cm/dispatcher.hpp"

#include "os/loader_state.hpp"

namespace ndverbs::core {

// ND queues no completion packet for a call that finishes at once, so this posts one.
void OverlappedRequest::post_completion(HRESULT status) noexcept {
  own_status_.store(status);
  object_.store(nullptr);
  dispatcher_.port_.post(this);
}

void OverlappedRequest::collect() noexcept {
  // A completion packet does not carry the result. In GetOverlappedResult the driver may still fail
  // the request, or start another phase of it.
  spi::IND2Overlapped* object = object_.load();
  const HRESULT status =
      object != nullptr ? object->GetOverlappedResult(this, 0) : own_status_.load();
  if (status == spi::kPending) return;
  pending_.store(false);
  handler_(status);
}

void OverlappedRequest::reap(os::Lock& lock) noexcept {
  const bool is_notice = kind_ == Kind::kNotice;
  NDVERBS_ASSERT((is_notice ? dispatcher_.notice_mutex_ : control_mutex).is_owned());
  if (pending_.load() && os::holds_loader_lock()) {
    // Serving needs control_mutex, which comes before notice_mutex in the lock order.
    lock.unlock();
    dispatcher_.serve_in_place_of_thread(*this);
    lock.lock();
  }
  (is_notice ? dispatcher_.notice_collected_ : dispatcher_.collected_).wait_for(lock, [this] {
    return !pending_.load();
  });
}

Timer::Timer(Dispatcher& dispatcher, std::function<void()> handler)
    : timer_(dispatcher.timers_, std::move(handler)) {}

std::shared_ptr<Dispatcher> Dispatcher::shared() {
  static os::Mutex mutex;
  // The pointer is never destroyed, since a program may call us from a static destructor.
  static auto& current = *new std::weak_ptr<Dispatcher>;
  const os::Guard guard(mutex);
  auto dispatcher = current.lock();
  if (!dispatcher) current = dispatcher = std::make_shared<Dispatcher>();
  return dispatcher;
}

Dispatcher::Dispatcher() : thread_(os::start_background_thread([this] { run(); })) {}

Dispatcher::~Dispatcher() {
  port_.post(&stop_);
  thread_.join();
}

void Dispatcher::run() noexcept {
  os::Lock first(control_mutex);
  thread_has_begun_ = true;
  os::Deadline next_timer = run_timers();
  first.unlock();
  for (;;) {
    OVERLAPPED* finished = port_.wait(next_timer);
    if (finished == &stop_) return;
    auto* request = static_cast<OverlappedRequest*>(finished);
    const bool was_notice = collect_if_notice(request);
    // Only handlers that run with control_mutex start timers, so none is due before next_timer.
    if (was_notice && os::Clock::now() < next_timer) continue;
    const os::Guard control(control_mutex);
    if (request != nullptr && !was_notice) request->collect();
    next_timer = run_timers();
    collected_.notify_all();
  }
}

bool Dispatcher::collect_if_notice(OverlappedRequest* finished) noexcept {
  if (finished == nullptr || finished->kind_ != OverlappedRequest::Kind::kNotice) return false;
  const os::Guard guard(notice_mutex_);
  finished->collect();
  notice_collected_.notify_all();
  return true;
}

// Does the dispatcher's work for a caller in DllMain, since the thread cannot start until DllMain
// returns. It holds control_mutex throughout, so nobody else waits on the completion port.
void Dispatcher::serve_in_place_of_thread(const OverlappedRequest& awaited) noexcept {
  const os::Guard control(control_mutex);
  while (awaited.pending_.load() && !thread_has_begun_) {
    auto* request = static_cast<OverlappedRequest*>(port_.wait(run_timers()));
    if (request != nullptr && !collect_if_notice(request)) request->collect();
    collected_.notify_all();
  }
}

os::Deadline Dispatcher::run_timers() noexcept {
  timers_.fire(os::Clock::now());
  return timers_.next();
}

}  // namespace ndverbs::core
