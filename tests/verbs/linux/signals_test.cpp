// ibv_get_cq_event treats signals as the read that it is on Linux, also when the
// thread sleeps directly on its queue.
#include <gtest/gtest.h>
#include <pthread.h>

#include <csignal>
#include <future>

#include "verbs/fixture/sleeping.hpp"

namespace ndverbs::test {
namespace {

using namespace std::chrono_literals;

class Signals : public testing::Test, public SleepingPair {
 protected:
  void handle_with(int flags) {
    struct sigaction action{};
    action.sa_handler = [](int) {};
    action.sa_flags = flags;
    sigaction(SIGUSR1, &action, &before_);
  }
  void TearDown() override { sigaction(SIGUSR1, &before_, nullptr); }

  // Signals a sleeper `count` times at most, then wakes it, and returns what its call gave.
  int outcome_of_signals(int count) {
    std::packaged_task<int()> sleep([this] {
      for (;;) {
        arm();
        if (const int error = take_event()) return error;
        if (ibv_wc entry{}; ibv_poll_cq(server.receives.get(), 1, &entry) == 1) return 0;
      }
    });
    auto outcome = sleep.get_future();
    server.post_receive(4);
    std::jthread sleeper(std::move(sleep));
    while (count-- > 0 && outcome.wait_for(2ms) == std::future_status::timeout)
      pthread_kill(sleeper.native_handle(), SIGUSR1);
    client.post_send("wake");
    return outcome.get();
  }

 private:
  struct sigaction before_{};
};

TEST_F(Signals, AHandlerEndsTheSleep) {
  handle_with(0);
  EXPECT_EQ(outcome_of_signals(10'000), EINTR);
}

TEST_F(Signals, AHandlerWithRestartDoesNot) {
  handle_with(SA_RESTART);
  EXPECT_EQ(outcome_of_signals(10), 0);
}

}  // namespace
}  // namespace ndverbs::test
