// What may and may not pass a message that waits for its receive, and how much may wait.
#include <list>

#include "soft/engine/stream_rig.hpp"

namespace ndverbs::test {
namespace {

TEST(StreamOrder, WritesAndReadsWaitBehindAMessageHoweverTheInputIsSplit) {
  for (std::size_t split = 0; split < 900; split += 7) {
    StreamRig from;
    StreamRig to;
    Region& memory = to.region(Data(300));
    from.send(1, pattern(300, 1));
    from.write(2, pattern(200, 2), memory.address(), memory.key);
    const Region& sink = from.read(3, 300, memory.address(), memory.key);
    const Data fpdus = from.output();
    const std::size_t early = std::min(split, fpdus.size());

    to.input(soft::ConstBytes(fpdus).first(early));
    ASSERT_EQ(to.output(), Data());
    ASSERT_EQ(memory.bytes, Data(300));
    const spi::Sge sge = memory.sge();
    EXPECT_OK(to.queues.post_receive(tag(4), {&sge, 1}));
    to.input(soft::ConstBytes(fpdus).subspan(early));
    exchange(to, from);

    Data expected = pattern(300, 1);
    std::ranges::copy(pattern(200, 2), expected.begin());
    ASSERT_EQ(memory.bytes, expected);
    ASSERT_EQ(sink.bytes, expected);
    ASSERT_EQ(from.done(), (Dones{{1}, {2}, {3}}));
  }
}

TEST(StreamOrder, AMessageGoesOnArrivingWhileTheOneBeforeItIsDelivered) {
  StreamRig from;
  StreamRig to;
  from.send(1, pattern(7));
  from.send(2, pattern(1000));
  const Data fpdus = from.output();
  to.input(soft::ConstBytes(fpdus).first(100));
  to.receive(3, 7);
  to.input(soft::ConstBytes(fpdus).subspan(100));
  EXPECT_EQ(to.receive(4, 1000).bytes, pattern(1000));
}

TEST(StreamOrder, TheResponseToOurOwnReadPassesWhatWaits) {
  StreamRig from;
  StreamRig to;
  const Region& target = to.region(Data(8));
  const Region& source = from.region(pattern(8));
  from.send(1, {});
  from.write(2, pattern(8), target.address(), target.key);
  from.read(3, 8, target.address(), target.key);
  exchange(from, to);
  const Region& sink = to.read(4, 8, source.address(), source.key);
  exchange(from, to);
  EXPECT_EQ(to.done(), (Dones{{4}}));
  EXPECT_EQ(sink.bytes, source.bytes);
  EXPECT_EQ(target.bytes, Data(8));
}

TEST(StreamOrder, AWriteWhoseRegionGoesWhileItWaitsEndsTheConnection) {
  StreamRig from;
  StreamRig to;
  const Region& target = to.region(Data(8));
  from.send(1, {});
  from.write(2, pattern(8), target.address(), target.key);
  from.send(3, {});
  exchange(from, to);
  to.adapter_state.keys.remove(target.key);
  to.receive(4, 0);
  to.receive(5, 0);
  EXPECT_STATUS(to.aborted, spi::kAccessViolation);
  EXPECT_EQ(to.done(), (Dones{{4}, {5, spi::kCanceled}}));
  EXPECT_EQ(target.bytes, Data(8));
}

TEST(StreamOrder, AllUnexpectedQueuesShareOneBudgetAndEachConnectionStillMoves) {
  constexpr std::size_t kSize = 20 << 20;
  StreamRig from(kPlainParams, iwarp::kMaxFpduLimit);
  from.send(1, pattern(kSize));
  const Data fpdus = from.output();

  std::list<StreamRig> crowd(40);
  std::size_t total = 0;
  soft::ConstBytes unread;
  for (StreamRig& rig : crowd) {
    unread = rig.input(fpdus);
    total += rig.queues.placer().unexpected_bytes();
    ASSERT_GT(rig.queues.placer().unexpected_bytes(), 16'000U);
  }
  EXPECT_GT(crowd.front().queues.placer().unexpected_bytes(), 15U << 20U);
  EXPECT_LT(total, 48U << 20U);

  const Region& into = crowd.back().receive(2, kSize);
  EXPECT_TRUE(crowd.back().input(unread).empty());
  EXPECT_TRUE(into.bytes == pattern(kSize));
}

}  // namespace
}  // namespace ndverbs::test
