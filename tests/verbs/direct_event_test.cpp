// A program that keeps blocking in ibv_get_cq_event gets its events without the descriptor. All
// that a channel promises must still hold when it then does something else.
#include <gtest/gtest.h>

#include <future>

#include "support/tcp.hpp"
#include "verbs/fixture/sleeping.hpp"

namespace ndverbs::test {
namespace {

using namespace std::chrono_literals;

struct AfterSleeping : testing::Test, SleepingPair {};

TEST_F(AfterSleeping, TheDescriptorStillShowsAnEvent) {
  arm();
  expect_delivery(client, server);
  EXPECT_TRUE(becomes_readable(server.completions->fd, kTimeoutMs));
  EXPECT_EQ(take_event(), 0);
}

TEST_F(AfterSleeping, ACompletionThatWasPolledStillHasItsEvent) {
  arm();
  expect_delivery(client, server);
  EXPECT_EQ(take_event(), 0);
}

TEST_F(AfterSleeping, ANonBlockingDescriptorGivesEagain) {
  make_non_blocking(server.completions->fd);
  // Some adapters wake with nothing to show, but not for ever.
  int error = 0;
  do {
    arm();
  } while ((error = take_event()) == 0);
  EXPECT_EQ(error, EAGAIN);
}

TEST_F(AfterSleeping, ALongSleepEndsAtItsCompletion) {
  server.post_receive(4);
  auto sleeper = std::async(std::launch::async, [this] { sleep_for_receive(server); });
  EXPECT_EQ(sleeper.wait_for(300ms), std::future_status::timeout);
  client.post_send("wake");
  sleeper.get();
}

TEST_F(AfterSleeping, AnotherQueueOfTheChannelEndsTheSleep) {
  arm();
  client.post_receive(4);
  must(ibv_req_notify_cq(server.sends.get(), 0));
  auto sleeper = std::async(std::launch::async, [this] { return take_event(); });
  server.post_send("wake");
  EXPECT_EQ(sleeper.get(), 0);
}

// A thread that polls takes the busy socket off the poller, where the sleeper would miss it.
TEST_F(AfterSleeping, ASleeperOutlastsAThreadThatPollsAndStops) {
  for (int round = 0; round < 10; ++round) {
    server.post_receive(4);
    auto sleeper = std::async(std::launch::async, [this] { sleep_for_receive(server); });
    for (const auto end = std::chrono::steady_clock::now() + 3ms;
         std::chrono::steady_clock::now() < end;) {
      ibv_wc entry{};
      ASSERT_EQ(ibv_poll_cq(client.receives.get(), 1, &entry), 0);
    }
    client.post_send("wake");
    sleeper.get();
    await_success(*client.sends);
  }
}

}  // namespace
}  // namespace ndverbs::test
