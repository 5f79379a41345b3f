// Completion queues and shared receive queues.
#include <thread>

#include "soft/nd/client.hpp"
#include "support/log.hpp"

namespace ndverbs::test {
namespace {

TEST(CompletionQueue, KeepsItsEntriesInOrderWhenResized) {
  const ConnectedPair pair({}, {.results = 3});
  for (std::uintptr_t number = 1; number <= 3; ++number) pair.active.send(number, {});
  EXPECT_EQ(pair.active.await(2), (Dones{{1}, {2}}));
  pair.active.send(4, {});
  pair.active.send(5, {});
  EXPECT_STATUS(pair.active.results->Resize(2), spi::kBufferOverflow);
  EXPECT_OK(pair.active.results->Resize(1U << 22U));
  pair.active.send(6, {});
  EXPECT_EQ(pair.active.drain(), (Dones{{3}, {4}, {5}, {6}}));
}

TEST(CompletionQueue, AnOverflowIsReportedAndEndsItsConnections) {
  ConnectedPair pair({}, {.results = 1});
  spi::IND2CompletionQueue& results = *pair.active.results;
  Request notice;
  notice.begun(results, results.Notify(spi::kNotifyErrors, notice.get()));
  const Log log([&] {
    pair.active.send(1, {});
    EXPECT_STATUS(notice.peek(), spi::kPending);
    pair.active.send(2, {});
    EXPECT_STATUS(notice.wait(), spi::kBufferOverflow);
    EXPECT_OK(pair.passive.disconnected.wait());
  });
  EXPECT_STATUS(results.Notify(spi::kNotifyAny, notice.get()), spi::kBufferOverflow);
  EXPECT_TRUE(log.has_line({"completion queue overflowed"}));
}

TEST(CompletionQueue, WakesForASolicitedMessageAlone) {
  const ConnectedPair pair;
  spi::IND2CompletionQueue& results = *pair.passive.results;
  pair.passive.receive(1, 0);
  pair.passive.receive(2, 0);
  Request notice;
  notice.begun(results, results.Notify(spi::kNotifySolicited, notice.get()));
  pair.active.send(3, {});
  while (pair.passive_host.counter("receives") == 0) std::this_thread::yield();
  EXPECT_STATUS(notice.peek(), spi::kPending);
  pair.active.send(4, {}, spi::kOpSolicitEvent | spi::kOpSilentSuccess);
  EXPECT_OK(notice.wait());
  EXPECT_EQ(pair.passive.drain(), (Dones{{1}, {2}}));
  EXPECT_EQ(pair.active.drain(), (Dones{{3}}));
}

TEST(CompletionQueue, StillGivesTheResultsOfAReleasedQueuePair) {
  ConnectedPair pair;
  pair.active.receive(1, 0);
  pair.active.connector.reset();
  pair.active.queues.reset();
  EXPECT_EQ(pair.active.drain(), (Dones{{1, spi::kCanceled}}));
}

// Two connections whose passive ends share their receives.
struct Sharing {
  Sharing() {
    connect(first_sender, first);
    connect(second_sender, second);
  }

  void await_late_messages(UINT64 count) const {
    while (host.counter("late_messages") < count) std::this_thread::yield();
  }

  Host senders;
  Host host;
  spi::Ref<spi::IND2SharedReceiveQueue> shared = host.shared_queue(4, 2);
  End first_sender{senders};
  End second_sender{senders};
  End first{host, {.shared = shared.get()}};
  End second{host, {.shared = shared.get()}};
};

TEST(SharedReceiveQueue, ServesWaitingConnectionsInTurn) {
  const Sharing rig;
  rig.first_sender.send(0, text("a"));
  rig.first_sender.send(0, text("b"));
  rig.await_late_messages(2);
  rig.second_sender.send(0, text("c"));
  rig.await_late_messages(3);
  Data received;
  for (std::uintptr_t number = 1; number <= 3; ++number) {
    received = received + rig.first.receive(number, 1).bytes;
  }
  EXPECT_EQ(received, text("acb"));
  EXPECT_EQ(rig.first.drain(), (Dones{{1, spi::kSuccess, 1}, {3, spi::kSuccess, 1}}));
  EXPECT_EQ(rig.second.drain(), (Dones{{2, spi::kSuccess, 1}}));
  EXPECT_STATUS(rig.first.queues->Receive(nullptr, nullptr, 0), spi::kInvalidDeviceRequest);
}

TEST(SharedReceiveQueue, LosesNoReceiveWhenOneConnectionEnds) {
  Sharing rig;
  rig.first_sender.send(0, text("dropped with its queue pair"));
  rig.await_late_messages(1);
  rig.first.connector.reset();
  rig.first.queues.reset();
  rig.second.receive(1, 1);
  rig.second.receive(2, 1);
  rig.second_sender.send(0, text("c"));
  EXPECT_EQ(rig.second.await(1), (Dones{{1, spi::kSuccess, 1}}));
  EXPECT_OK(rig.second.connector->Disconnect(nullptr));
  EXPECT_EQ(rig.second.drain(), Dones{});
}

TEST(SharedReceiveQueue, GrowsAndGivesNoticeWhenItRunsLow) {
  const Sharing rig;
  for (std::uintptr_t number = 1; number <= 4; ++number) rig.first.receive(number, 0);
  EXPECT_STATUS(rig.shared->Receive(nullptr, nullptr, 0), spi::kNoMoreEntries);
  EXPECT_STATUS(rig.shared->Modify(3, 0), spi::kBufferOverflow);
  EXPECT_OK(rig.shared->Modify(5, 4));
  rig.first.receive(5, 0);

  Request low;
  low.begun(*rig.shared, rig.shared->Notify(low.get()));
  rig.first_sender.send(0, {});
  EXPECT_EQ(rig.first.await(1), (Dones{{1}}));
  EXPECT_STATUS(low.peek(), spi::kPending);
  rig.first_sender.send(0, {});
  EXPECT_OK(low.wait());
}

}  // namespace
}  // namespace ndverbs::test
