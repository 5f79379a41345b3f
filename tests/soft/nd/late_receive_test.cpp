// Messages that arrive on iWARP before their receives.
#include <cstring>
#include <thread>

#include "soft/nd/client.hpp"
#include "support/log.hpp"

namespace ndverbs::test {
namespace {

constexpr std::size_t kMebibyte = 1 << 20;

TEST(LateReceives, GetTheirMessagesInOrder) {
  const ConnectedPair pair;
  const std::size_t sizes[] = {5, 0, 4 * kMebibyte, 1};
  for (const std::size_t size : sizes) pair.active.send(0, pattern(size));
  pair.active.await(4);
  while (pair.passive_host.counter("late_messages") < 4) std::this_thread::yield();
  for (const std::size_t size : sizes) {
    const Memory& into = pair.passive.receive(1, size);
    EXPECT_EQ(pair.passive.await(1), (Dones{{1, spi::kSuccess, static_cast<ULONG>(size)}}));
    EXPECT_TRUE(into.bytes == pattern(size));
  }
}

TEST(LateReceives, PastTheLimitHoldTheSenderBackAndLoseNothing) {
  ConnectedPair pair(setting("NDVERBS_SOFT_BACKLOG", "64k"));
  constexpr std::size_t kCount = 60;
  Memory& from = pair.active_host.memory(pattern(kMebibyte + kCount));
  for (std::size_t i = 0; i < kCount; ++i) {
    const spi::Sge sge = from.sge(i, kMebibyte);
    EXPECT_OK(pair.active.queues->Send(tag(i), &sge, 1, 0));
  }
  while (pair.passive_host.counter("late_messages") < 1) std::this_thread::yield();
  // Far longer than it would take to swallow them all.
  std::this_thread::sleep_for(std::chrono::milliseconds(200));
  const std::size_t sent_unasked = pair.active.drain().size();
  EXPECT_LT(sent_unasked, kCount);
  EXPECT_EQ(pair.passive_host.counter("late_messages"), 1U);

  Memory& into = pair.passive_host.memory(Data(kMebibyte));
  for (std::size_t i = 0; i < kCount; ++i) {
    const spi::Sge sge = into.sge();
    EXPECT_OK(pair.passive.queues->Receive(tag(i), &sge, 1));
    ASSERT_EQ(pair.passive.await(1), (Dones{{i, spi::kSuccess, kMebibyte}}));
    ASSERT_EQ(std::memcmp(into.bytes.data(), &from.bytes[i], kMebibyte), 0);
  }
  EXPECT_EQ(pair.active.await(kCount - sent_unasked).back(), Done{kCount - 1});
}

TEST(LateReceives, GetWhatThePeerSentBeforeTheClientHearsOfItsClose) {
  // With the smaller limit the second message stays in the socket.
  for (const char* const limit : {"1", "16M"}) {
    ConnectedPair pair(setting("NDVERBS_SOFT_BACKLOG", limit));
    // Unread input at the closing end is what would turn a careless close into a reset.
    pair.passive.send(9, pattern(300'000));
    EXPECT_EQ(pair.passive.await(1), (Dones{{9}}));
    pair.active.send(1, pattern(3000));
    pair.active.send(2, pattern(7));
    pair.active.await(2);
    pair.active.connector.reset();

    const Memory& first = pair.passive.receive(3, 3000);
    EXPECT_EQ(pair.passive.await(1), (Dones{{3, spi::kSuccess, 3000}}));
    EXPECT_STATUS(pair.passive.disconnected.peek(), spi::kPending);
    const Memory& second = pair.passive.receive(4, 7);
    EXPECT_OK(pair.passive.disconnected.wait());
    pair.passive.receive(5, 7);
    EXPECT_EQ(pair.passive.await(2), (Dones{{4, spi::kSuccess, 7}, {5, spi::kCanceled}}));
    EXPECT_EQ(first.bytes + second.bytes, pattern(3000) + pattern(7));
  }
}

// The messages can still be received after the report.
void expect_report_without_receives(const char* limit, const char* count) {
  ConnectedPair pair(setting("NDVERBS_SOFT_BACKLOG", limit));
  const Memory& source = pair.active_host.memory(pattern(2000));
  pair.active.send(1, pattern(7));
  pair.active.send(2, pattern(3000));
  pair.active.await(2);
  while (pair.passive_host.counter("late_messages") < 2) std::this_thread::yield();
  // With the unexpected queue full, this Read's response stays in the socket, between the messages
  // and the close.
  EXPECT_OK(pair.passive.read(3, pair.passive_host.memory(Data(2000)).sge(), source.address(),
                              source.token()));
  const Log log([&] {
    pair.active.connector.reset();
    EXPECT_OK(pair.passive.disconnected.wait());
  });
  EXPECT_TRUE(log.has_line({"warn", count}));
  EXPECT_OK(pair.passive.connector->Disconnect(nullptr));
  EXPECT_OK(pair.passive.queues->Flush());
  EXPECT_EQ(pair.passive.await(1)[0].number, 3U);

  const Memory& first = pair.passive.receive(4, 7);
  const Memory& second = pair.passive.receive(5, 3000);
  pair.passive.receive(6, 7);
  EXPECT_EQ(pair.passive.await(3),
            (Dones{{4, spi::kSuccess, 7}, {5, spi::kSuccess, 3000}, {6, spi::kCanceled}}));
  EXPECT_EQ(first.bytes + second.bytes, pattern(7) + pattern(3000));
}

TEST(LateReceives, AClientThatPostsNoneHearsOfTheCloseWithAWarning) {
  expect_report_without_receives("16M", "has not received 2 of its messages");
}

TEST(LateReceives, OnLinuxAFullUnexpectedQueueDoesNotHideThatThePeerClosed) {
  if constexpr (os::kWindows) return;  // Wine reports a close only once the socket is empty.
  expect_report_without_receives("1", "1 of its messages, nor what is still in the socket");
}

TEST(LateReceives, BothEndsWarnWhenTheCloseIsStuckBehindMessagesThatNobodyTakes) {
  ConnectedPair pair({{"NDVERBS_SOFT_BACKLOG", "2M"}, {"NDVERBS_SOFT_TIMEOUT_MS", "1s"}});
  const Log log([&] {
    // More than TCP's buffers hold.
    const spi::Sge sge = pair.active_host.memory(Data(kMebibyte)).sge();
    for (std::size_t i = 0; i < 60; ++i) EXPECT_OK(pair.active.queues->Send(tag(i), &sge, 1, 0));
    // The receiver stalls for longer than its 3 s, and then for more than two of the sender's
    // timeouts.
    std::this_thread::sleep_for(std::chrono::seconds(4));
    pair.active.connector.reset();
    std::this_thread::sleep_for(std::chrono::seconds(4));
  });
  EXPECT_TRUE(log.has_line({"warn", "gave up on 127.0.0.1"}));
  EXPECT_TRUE(log.has_line({"warn", "has not received 1 of its messages"}));
}

}  // namespace
}  // namespace ndverbs::test
