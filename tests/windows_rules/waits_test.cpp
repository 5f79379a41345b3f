// The software adapter's short waits end on time, and not on the clock's next tick.
#include "soft/reactor.hpp"
#include "under_rules.hpp"

namespace ndverbs::windows_rules {
namespace {

class Waits : public UnderRules, private os::Poller::Watcher {
 protected:
  void SetUp() override {
    UnderRules::SetUp();
    const os::Guard guard(reactor_.mutex());
    watch_ = reactor_.watch(listener_.handle(), *this);  // This starts the thread.
  }
  void TearDown() override { reactor_.stop(); }

  // Whether the reactor's thread runs a timer of 1 ms in well under a tick.
  bool timer_is_prompt() {
    os::Lock lock(reactor_.mutex());
    const os::Deadline start = os::Clock::now();
    fired_at_ = os::kNever;
    timer_.set(start + 1ms);
    fired_.wait_for(lock, [this] { return fired_at_ != os::kNever; });
    return fired_at_ - start < 12ms;
  }

  // A busy machine makes some tries late. A wait for the tick makes nearly all of them late.
  template <class Try>
  static bool often(Try is_prompt) {
    int prompt = 0;
    for (int tries = 0; tries < 100 && prompt < 25; ++tries) prompt += is_prompt() ? 1 : 0;
    return prompt == 25;
  }

  soft::Reactor reactor_;

 private:
  void on_ready(os::SocketEvents /*events*/) noexcept override {}

  os::Poller::Watch watch_;
  os::Condition fired_;
  os::Deadline fired_at_;
  soft::Reactor::Timer timer_{reactor_, [this] {
                                fired_at_ = os::Clock::now();
                                fired_.notify_all();
                              }};
};

TEST_F(Waits, ATimerFiresOnTime) {
  EXPECT_TRUE(often([this] { return timer_is_prompt(); }));
}

TEST_F(Waits, TheThreadSoonTakesOverFromACallerThatStopsPolling) {
  EXPECT_TRUE(often([this] {
    for (const os::Deadline end = os::Clock::now() + 5ms; os::Clock::now() < end;
         SwitchToThread()) {
      const os::Guard guard(reactor_.mutex());
      reactor_.poll();
    }
    return timer_is_prompt();
  }));
}

}  // namespace
}  // namespace ndverbs::windows_rules
