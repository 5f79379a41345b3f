#include <cstring>
#include <map>

#include "soft/engine/queue_rig.hpp"

namespace ndverbs::test {
namespace {

using soft::Access;

// Hands a whole or unfinished message to the MessagePlacer, as an engine would.
void arrive(QueueRig& rig, soft::ConstBytes bytes, bool whole = true, bool solicited = false) {
  soft::MessagePlacer& placer = rig.queues.placer();
  ASSERT_TRUE(placer.begin());
  while (!bytes.empty()) {
    const soft::Bytes space = placer.space();
    const std::size_t count = std::min(space.size(), bytes.size());
    ASSERT_GT(count, 0U);
    std::memcpy(space.data(), bytes.data(), count);
    placer.advance(static_cast<std::uint32_t>(count));
    bytes = bytes.subspan(count);
  }
  if (whole) placer.finish({.solicited = solicited});
}

TEST(KeyTable, FindsEveryLiveKeyAndNoDeadOneAsItGrows) {
  std::mt19937 random(1);
  soft::KeyTable keys(std::ref(random));
  std::map<std::uint32_t, std::uintptr_t> live;
  for (std::uintptr_t start = 1; start <= 5000; ++start) {
    ASSERT_TRUE(live.emplace(keys.add(tag(start), 1, soft::kRemoteRead), start).second);
    if (start % 3 != 0) continue;
    const auto dead = live.extract(live.begin());
    keys.remove(dead.key());
    ASSERT_EQ(keys.check(dead.key(), dead.mapped(), 1, soft::kRemoteRead), Access::kUnknownKey);
  }
  for (const auto& [key, start] : live) {
    ASSERT_EQ(keys.check(key, start, 1, soft::kRemoteRead), Access::kGranted);
  }
  EXPECT_EQ(keys.check(0, 0, 0, 0), Access::kUnknownKey);
}

TEST(KeyTable, ARangeThatWrapsIsOutOfBounds) {
  soft::KeyTable keys([] { return 5U; });
  const std::uint32_t key = keys.add(tag(4096), 100, soft::kRemoteWrite);
  EXPECT_EQ(keys.check(key, 4196, 0, soft::kRemoteWrite), Access::kGranted);
  EXPECT_EQ(keys.check(key, 4100, UINT64_MAX - 3, soft::kRemoteWrite), Access::kOutOfBounds);
  EXPECT_EQ(keys.check(key, UINT64_MAX, 4098, soft::kRemoteWrite), Access::kOutOfBounds);
}

TEST(UnexpectedQueue, KeepsRandomMessagesWholeAndInOrder) {
  std::mt19937 random(2);
  QueueRig rig;
  std::deque<Data> unexpected;
  for (std::uint32_t step = 0; step < 1500; ++step) {
    if (unexpected.empty() || random() % 2 == 0) {
      // Sizes near a chunk's bring records and payloads up against its end.
      const std::size_t sizes[] = {random() % 20, 32'750 + random() % 20, random() % 70'000};
      arrive(rig, unexpected.emplace_back(pattern(sizes[random() % 3], step)));
    } else {
      const Region& into = rig.receive(1, unexpected.front().size());
      ASSERT_EQ(rig.done().size(), 1U);
      ASSERT_TRUE(into.bytes == unexpected.front());
      unexpected.pop_front();
    }
    ASSERT_EQ(rig.queues.placer().unexpected_bytes() == 0, unexpected.empty());
  }
}

TEST(UnexpectedQueue, ManyThatNeverEmptyStayWithinTheBudgetOfTheProcess) {
  constexpr std::uint32_t kMessageBytes = 4000;
  std::vector<soft::UnexpectedQueue> queues(2000);
  std::size_t peak = 0;
  for (int round = 0; round < 40; ++round) {
    for (soft::UnexpectedQueue& queue : queues) {
      while (queue.room(soft::UnexpectedQueue::kDefaultLimit) > 0 || queue.added() < round + 2U) {
        queue.begin({});
        const std::size_t room = queue.room(soft::UnexpectedQueue::kDefaultLimit);
        for (std::size_t left = std::min<std::size_t>(room, kMessageBytes); left > 0;) {
          const std::size_t piece = std::min(left, queue.space().size());
          queue.advance(piece);
          left -= piece;
        }
      }
      peak = std::max(peak, soft::UnexpectedQueue::process_bytes());
      for (const auto& oldest = queue.take_oldest(); oldest.unread > 0;) queue.read();
      queue.pop();
    }
  }
  EXPECT_GT(peak, 40U << 20U);
  EXPECT_LT(peak, 52U << 20U);
}

TEST(UnexpectedQueue, OnlyWholeMessagesOutliveThePeer) {
  QueueRig rig;
  arrive(rig, pattern(5));
  arrive(rig, pattern(6), false);
  rig.queues.close(true);
  rig.receive(1, 9);
  rig.receive(2, 9);
  EXPECT_EQ(rig.done(), (Dones{{1, spi::kSuccess, 5}, {2, spi::kCanceled}}));
}

TEST(UnexpectedQueue, AnUnexpectedMessageThatOverrunsItsReceiveEndsTheConnection) {
  QueueRig rig;
  arrive(rig, pattern(5));
  arrive(rig, pattern(1));
  rig.receive(1, 4);
  rig.receive(2, 4);
  EXPECT_STATUS(rig.aborted, spi::kDataOverrun);
  EXPECT_EQ(rig.done(), (Dones{{1, spi::kDataOverrun}, {2, spi::kCanceled}}));
}

TEST(CompletionRing, AnEntryWakesAtMostOnceAndOnlyThoseWhoAsked) {
  using enum soft::CompletionRing::Wake;
  QueueRig rig;
  for (int i = 0; i < 4; ++i) rig.receive(1, 0);
  arrive(rig, {});
  EXPECT_FALSE(rig.completions.arm(kSolicited));
  arrive(rig, {});
  EXPECT_EQ(rig.wakes, 0);
  arrive(rig, {}, true, true);
  EXPECT_EQ(rig.wakes, 1);
  EXPECT_FALSE(rig.completions.arm(kAny));
  rig.completions.disarm();
  arrive(rig, {});
  EXPECT_TRUE(rig.completions.arm(kAny));

  EXPECT_FALSE(rig.completions.arm(kSolicited));
  rig.receive(2, 0);
  rig.queues.close(false);
  EXPECT_EQ(rig.wakes, 2);
}

}  // namespace
}  // namespace ndverbs::test
