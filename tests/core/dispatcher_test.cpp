#include "core/cm/dispatcher.hpp"

#include <gtest/gtest.h>

#include <chrono>

namespace ndverbs::core {
namespace {

constexpr std::chrono::seconds kNoticeTimeout{10};

TEST(Dispatcher, DeliversANoticeWhileControlMutexIsHeld) {
  Dispatcher dispatcher;
  os::Mutex mutex;
  os::Condition changed;
  int notices = 0;
  OverlappedRequest notice(
      dispatcher,
      [&](HRESULT) {
        const os::Guard guard(mutex);
        ++notices;
        changed.notify_all();
      },
      OverlappedRequest::Kind::kNotice);
  Timer timer(dispatcher, [] {});
  OverlappedRequest starter(
      dispatcher, [&](HRESULT) { timer.start(os::Clock::now() + std::chrono::hours(1)); });

  // A timer that is not due must not make the dispatcher take the lock between two notices.
  os::Lock control(control_mutex);
  starter.post(spi::kSuccess);
  starter.reap(control);
  for (const int expected : {1, 2}) {
    os::Lock lock(mutex);
    notice.post(spi::kSuccess);
    EXPECT_TRUE(changed.wait_for(
        lock, [&] { return notices == expected; }, os::Clock::now() + kNoticeTimeout));
  }
  timer.stop();
  control.unlock();
  os::Lock lock(dispatcher.notice_mutex());
  notice.reap(lock);
}

TEST(Dispatcher, FiresATimerThoughNoticesNeverPause) {
  Dispatcher dispatcher;
  std::atomic<bool> fired{false};
  OverlappedRequest notice(
      dispatcher,
      [&](HRESULT) {
        if (!fired) notice.post(spi::kSuccess);
      },
      OverlappedRequest::Kind::kNotice);
  Timer timer(dispatcher, [&] { fired = true; });
  OverlappedRequest starter(
      dispatcher, [&](HRESULT) { timer.start(os::Clock::now() + std::chrono::milliseconds(1)); });
  notice.post(spi::kSuccess);
  starter.post(spi::kSuccess);
  os::Lock lock(dispatcher.notice_mutex());
  notice.reap(lock);
  EXPECT_TRUE(fired);
}

}  // namespace
}  // namespace ndverbs::core
