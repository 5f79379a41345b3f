// Credits, and the limit on unexpected messages.
#include <random>

#include "network.hpp"
#include "support/log.hpp"

namespace ndverbs::rdm {
namespace {

std::size_t successes(const Node& node) {
  return static_cast<std::size_t>(std::ranges::count_if(node.jobs, &Job::has_succeeded));
}

class Credits : public testing::TestWithParam<std::size_t> {
 protected:
  Node one_;
  Node other_;
  Link link_{one_, other_, {.receive_depth = GetParam(), .send_depth = 256}};
};

TEST_P(Credits, TheFirstGrantIsOneLessThanTheDepth) {
  link_.a.step();
  ASSERT_EQ(link_.a.posted.size(), 1U);
  EXPECT_EQ(link_.a.posted.front().header().type, PacketType::kCredit);
  EXPECT_EQ(link_.a.posted.front().header().control, GetParam() - 1);
}

TEST_P(Credits, TheLastIsKeptForAGrant) {
  link_.a.step();
  link_.a.step();
  link_.a.take({.type = PacketType::kCredit, .control = 3});
  for (int count = 0; count < 5; ++count) one_.send(other_, "x");
  EXPECT_EQ(link_.a.posted.size(), 2U);
  for (std::size_t count = 1; count < GetParam() / 2; ++count) link_.a.take({});
  ASSERT_EQ(link_.a.posted.size(), 3U);
  EXPECT_EQ(link_.a.posted.back().header().control, GetParam() / 2);
}

TEST_P(Credits, CarryFloodsBothWays) {
  constexpr std::size_t kSizes[]{0, 1, kSegmentedSize, 64, kRendezvousSize, 3, 4, 5};
  constexpr std::size_t kRounds = 300;
  std::string target(8, '-');
  const RemoteBuffer exposed = other_.expose(target);
  for (std::size_t round = 0; round < kRounds; ++round) {
    const std::size_t size = kSizes[round % std::size(kSizes)];
    one_.send(other_, payload(size));
    other_.send(one_, payload(size));
    one_.receive(size);
    other_.receive(size);
    RequestPtr write = one_.request(Operation::kWrite, one_.new_job("written!"));
    write->remote = {{exposed}, 1};
    write->data = round;
    one_.transmit(other_, std::move(write));
  }
  std::mt19937 random(1);
  for (int burst = 0; burst < 200; ++burst) {
    End& end = burst % 2 == 0 ? link_.a : link_.b;
    for (auto steps = random() % (2 * GetParam()); steps != 0; --steps) end.step(random() % 2 == 0);
  }
  link_.settle();
  EXPECT_EQ(successes(one_), 3 * kRounds);
  EXPECT_EQ(successes(other_), 2 * kRounds);
  EXPECT_EQ(other_.written_data.size(), kRounds);
  EXPECT_EQ(target, "written!");
}

TEST_P(Credits, AnInjectIsPostedAtOnceOrNotTaken) {
  link_.settle();
  for (std::size_t taken = 0;; ++taken) {
    ASSERT_EQ(link_.a.posted.size(), taken);
    if (!one_.inject(other_, "x", taken % 2 == 0)) break;
  }
  EXPECT_EQ(link_.a.posted.size(), GetParam() - 2);
}

// Grants compete with the injects for credits and for room in the send queue.
TEST_P(Credits, AnInjectsBufferIsNotReadAfterItsPost) {
  constexpr std::size_t kCount = 2000;
  std::array<Node, 2> nodes;
  Link link(nodes[0], nodes[1],
            {.receive_depth = GetParam(), .send_depth = 3, .batches_packets = true});
  std::array<std::size_t, 2> sent{};
  std::mt19937 random(1);
  while (sent[0] < kCount || sent[1] < kCount) {
    const std::size_t from = random() % 2;
    if (random() % 4 != 0) {
      (from == 0 ? link.a : link.b).step(random() % 2 == 0);
    } else if (nodes[from].inject(nodes[1 - from], std::to_string(sent[from]), random() % 2 == 0)) {
      ++sent[from];
    }
    for (const End* end : {&link.a, &link.b})
      ASSERT_TRUE(end->posted.empty() || !end->posted.back().request.has_more)
          << "a grant is left waiting";
  }
  link.settle();
  for (Node& node : nodes) {
    for (std::size_t count = 0; count < kCount; ++count) {
      const std::string expected = std::to_string(count);
      ASSERT_EQ(node.receive(expected.size()).bytes, expected);
    }
  }
}

TEST_P(Credits, AnEagerSendWaitsItsTurnAndCompletesOnce) {
  link_.settle();
  ASSERT_TRUE(one_.inject(other_, "first", false));
  link_.settle();
  EXPECT_TRUE(one_.jobs.back().has_succeeded());
  ASSERT_TRUE(one_.inject(other_, "cut off", false));
  const Job& cut_off = one_.jobs.back();
  while (one_.peer(other_)->queue.empty()) one_.send(other_, "x");
  EXPECT_FALSE(one_.inject(other_, "last", false));
  link_.close();
  EXPECT_EQ(cut_off.completions, 1);
  EXPECT_EQ(cut_off.error, ECONNRESET);
  EXPECT_EQ(one_.jobs.back().completions, 0);
}

INSTANTIATE_TEST_SUITE_P(Depth, Credits, testing::Values(4, 16, 128),
                         testing::PrintToStringParamName());

TEST(WithoutCredits, NoneAreSentOrAwaited) {
  Node one;
  Node other;
  Link link(one, other, {.receive_depth = 4, .has_credits = false, .allows_late_receives = true});
  link.a.before_arrival = link.b.before_arrival = [](const Header& header) {
    EXPECT_NE(header.type, PacketType::kCredit);
  };
  for (int count = 0; count < 100; ++count) one.send(other, "x");
  link.settle();
  EXPECT_EQ(successes(one), 100U);
}

TEST(QueueDepth, TurnsAwayTheRequestAfterTheLast) {
  Node one({.queue_depth = 2});
  const Node other;
  one.send(other, "1");
  one.send(other, "2");
  RequestPtr third = one.request(Operation::kTagged, one.new_job("3"));
  third->peer = one.peer(other);
  EXPECT_FALSE(one.engine.transmit(third));
  one.engine.fail_queue(*third->peer, {ETIMEDOUT});
  EXPECT_EQ(one.jobs[0].error, ETIMEDOUT);
  EXPECT_EQ(one.jobs[1].error, ETIMEDOUT);
  EXPECT_EQ(one.jobs[2].completions, 0);
}

// The parameter says whether there are credits. Without them, a late receive holds the sender back.
class UnexpectedLimit : public testing::TestWithParam<bool> {
 protected:
  static constexpr std::size_t kLimit = 50'000;
  static constexpr std::size_t kSize = 1000;
  static constexpr std::size_t kFlood = 200;

  void SetUp() override {
    for (std::size_t count = 0; count < kFlood; ++count)
      guilty_.send(server_, payload(kSize, count));
    const test::Log log([&] { flooded_.settle(); });
    EXPECT_EQ(log.lines_with({"warn", "NDVERBS_RDM_UNEXPECTED"}).size(), 1U);
  }

  LinkOptions options_{.has_credits = GetParam(), .allows_late_receives = !GetParam()};
  Node server_{{.unexpected_bytes = kLimit}};
  Node guilty_;
  Node innocent_;
  Link flooded_{guilty_, server_, options_};
  Link quiet_{innocent_, server_, options_};
};

TEST_P(UnexpectedLimit, HoldsTheSenderUntilReceivesArePosted) {
  EXPECT_GT(server_.peer(guilty_)->unexpected_bytes, kLimit);
  EXPECT_LE(successes(guilty_), kLimit / kSize + options_.receive_depth);
  for (std::size_t count = 0; count < kFlood; ++count) {
    const Job& receive = server_.receive(kSize);
    ASSERT_TRUE(receive.has_succeeded() && receive.bytes == payload(kSize, count)) << count;
    flooded_.settle();
  }
  EXPECT_EQ(successes(guilty_), kFlood);
}

TEST_P(UnexpectedLimit, LetsOurOwnMessagesReachTheSender) {
  for (int count = 0; count < 100; ++count) server_.send(guilty_, "x");
  const std::size_t sent = successes(guilty_);
  flooded_.settle();
  EXPECT_EQ(successes(server_), 100U);
  // Receives that were posted before the limit was passed, but not yet granted, may still be used.
  EXPECT_LT(successes(guilty_), sent + options_.receive_depth / 2);
}

TEST_P(UnexpectedLimit, LetsAnotherSenderGoOn) {
  innocent_.send(server_, "early", 2);
  for (int count = 0; count < 100; ++count) {
    server_.receive(kSegmentedSize, 1);
    innocent_.send(server_, payload(kSegmentedSize), 1);
  }
  quiet_.settle();
  EXPECT_EQ(successes(server_), 100U);
  EXPECT_FALSE(flooded_.settle());
}

TEST_P(UnexpectedLimit, KeepsTheMessagesOfASenderThatHasGone) {
  const std::size_t sent = successes(guilty_);
  flooded_.close();
  for (std::size_t count = 0; count < kFlood; ++count) server_.receive(kSize);
  EXPECT_EQ(successes(server_), sent);
  EXPECT_EQ(server_.peer(guilty_)->unexpected_bytes, 0U);
}

INSTANTIATE_TEST_SUITE_P(WithCredits, UnexpectedLimit, testing::Bool(),
                         testing::PrintToStringParamName());

TEST(UnexpectedLimitOnACard, KeepsReceivesPostedForAPeerWithoutCredits) {
  Node server({.unexpected_bytes = 1000});
  Node sender;
  Link link(sender, server, {.has_credits = false});
  for (int count = 0; count < 100; ++count) sender.send(server, payload(1000));
  link.settle();
  EXPECT_EQ(successes(sender), 100U);
}

}  // namespace
}  // namespace ndverbs::rdm
