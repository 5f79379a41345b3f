// A timer on the dispatcher that any thread may set.
#pragma once

#include "core/cm/dispatcher.hpp"

namespace ndverbs::verbs {

class Alarm {
 public:
  // The handler runs on the dispatcher's thread, with control_mutex held.
  explicit Alarm(std::function<void()> handler)
      : timer_(*dispatcher_, std::move(handler)),
        starter_(*dispatcher_, [this](HRESULT) { timer_.start(deadline_); }) {}
  Alarm(const Alarm&) = delete;
  Alarm& operator=(const Alarm&) = delete;

  ~Alarm() { stop(); }

  // Once this has returned, the handler does not run until the next set().
  void stop() noexcept {
    os::Lock control(core::control_mutex);
    starter_.reap(control);
    timer_.stop();
  }

  void set(os::Deadline deadline) noexcept {
    deadline_ = deadline;
    starter_.post(spi::kSuccess);
  }

 private:
  std::shared_ptr<core::Dispatcher> dispatcher_ = core::Dispatcher::shared();
  std::atomic<os::Deadline> deadline_{os::kNever};
  core::Timer timer_;
  core::OverlappedRequest starter_;
};

}  // namespace ndverbs::verbs
