#include <cstring>
#include <thread>

#include "soft/nd/client.hpp"
#include "spi/extensions.hpp"
#include "support/child.hpp"
#include "support/log.hpp"

namespace ndverbs::test {
namespace {

constexpr std::size_t kMiB = 1 << 20;

void expect_message(const End& from, const End& to, std::size_t size) {
  const Data sent = pattern(size, static_cast<std::uint32_t>(size));
  const Memory& into = to.receive(1, size);
  from.send(2, sent);
  EXPECT_EQ(to.await(1), (Dones{{1, spi::kSuccess, static_cast<ULONG>(size)}}));
  EXPECT_EQ(from.await(1), (Dones{{2}}));
  EXPECT_TRUE(into.bytes == sent) << size;
}

TEST(Messages, OfEverySizeCrossBothWaysUnderEachSetting) {
  for (const Environment& settings :
       std::vector<Environment>{{},
                                {{"NDVERBS_SOFT_CRC", "on"}, {"NDVERBS_SOFT_FRAME_SIZE", "64k"}},
                                {{"NDVERBS_SOFT_CRC", "on"}, {"NDVERBS_SOFT_FRAME_SIZE", "1448"}},
                                {{"NDVERBS_SOFT_FRAME_SIZE", "128"}}}) {
    const ConnectedPair pair(settings);
    for (const std::size_t size : {0, 1, 3, 1023, 1424, 16385, 65536, 1024 * 1024 + 1}) {
      expect_message(pair.active, pair.passive, size);
      expect_message(pair.passive, pair.active, size);
    }
  }
}

TEST(Messages, MayBeCutDifferentlyAtEachEnd) {
  ConnectedPair pair(setting("NDVERBS_SOFT_FRAME_SIZE", "64k"));
  Memory& from = pair.active_host.memory(pattern(200'000));
  Memory& into = pair.passive_host.memory(Data(200'001));
  const spi::Sge sources[] = {from.sge(0, 7), {}, from.sge(7, 99'993), from.sge(100'000, 100'000)};
  const spi::Sge sinks[] = {
      into.sge(0, 70'001), into.sge(70'001, 1), {}, into.sge(70'002, 129'999)};
  EXPECT_OK(pair.passive.queues->Receive(tag(1), sinks, 4));
  EXPECT_OK(pair.active.queues->Send(tag(2), sources, 4, 0));
  EXPECT_EQ(pair.passive.await(1), (Dones{{1, spi::kSuccess, 200'000}}));
  EXPECT_TRUE(into.bytes == from.bytes + Data(1));
}

TEST(Messages, InlineOnesNeedNoRegionAndAnyNumberOfPieces) {
  const ConnectedPair pair;
  Data sent = pattern(20);
  std::vector<spi::Sge> pieces;
  for (std::byte& byte : sent) pieces.push_back({&byte, 1, 0});
  const Memory& into = pair.passive.receive(1, 20);
  EXPECT_OK(pair.active.queues->Send(tag(2), pieces.data(), 20, spi::kOpInline));
  EXPECT_EQ(pair.passive.await(1), (Dones{{1, spi::kSuccess, 20}}));
  EXPECT_EQ(into.bytes, sent);
}

TEST(Messages, ARefusedPostLeavesTheConnectionUsable) {
  ConnectedPair pair({}, {.depth = 2});
  Memory& memory = pair.active_host.memory(Data(257));
  const std::vector<spi::Sge> many(9, memory.sge());
  const spi::Sge huge[] = {{nullptr, 0xffffffff, 0}, {nullptr, 2, 0}};
  spi::IND2QueuePair& queues = *pair.active.queues;
  EXPECT_STATUS(queues.Send(nullptr, many.data(), 9, 0), spi::kDataOverrun);
  EXPECT_STATUS(queues.Receive(nullptr, many.data(), 9), spi::kDataOverrun);
  EXPECT_STATUS(queues.Send(nullptr, many.data(), 1, spi::kOpInline), spi::kBufferOverflow);
  EXPECT_STATUS(queues.Send(nullptr, huge, 2, 0), spi::kBufferOverflow);
  EXPECT_STATUS(queues.Send(nullptr, nullptr, 1, 0), spi::kInvalidParameter2);
  expect_message(pair.active, pair.passive, 5);
}

TEST(Messages, KeepTheirSlotUntilTheirResultIsCollected) {
  const ConnectedPair pair({}, {.depth = 2});
  pair.active.send(1, {});
  pair.active.send(2, {});
  EXPECT_STATUS(pair.active.queues->Send(tag(3), nullptr, 0, 0), spi::kNoMoreEntries);
  EXPECT_EQ(pair.active.await(1), (Dones{{1}}));
  EXPECT_OK(pair.active.queues->Send(tag(3), nullptr, 0, 0));
}

TEST(Messages, ThatAnnounceMoreWaitForTheLastOrForAnEmptyPoll) {
  const ConnectedPair pair({}, {.depth = 4});
  pair.active.send(1, {}, spi::kOpMore);
  pair.active.send(2, {}, spi::kOpMore);
  EXPECT_EQ(pair.active_host.counter("sends"), 0U);
  pair.active.send(3, {});
  EXPECT_EQ(pair.active_host.counter("sends"), 3U);
  pair.active.send(4, {}, spi::kOpMore);
  EXPECT_EQ(pair.active_host.counter("sends"), 4U) << "the queue is full";
  pair.active.drain();
  pair.active.send(5, {}, spi::kOpMore);
  EXPECT_EQ(pair.active.drain(), (Dones{{5}}));
}

TEST(Messages, CannotBeSentBeforeTheConnection) {
  const Pair pair;
  EXPECT_STATUS(pair.active.queues->Send(nullptr, nullptr, 0, 0), spi::kConnectionInvalid);
}

TEST(Messages, OneLongerThanItsReceiveEndsTheConnectionAndSparesTheNextByte) {
  ConnectedPair pair;
  Memory& into = pair.passive_host.memory(Data(1024));
  const spi::Sge too_short = into.sge(0, 1023);
  EXPECT_OK(pair.passive.queues->Receive(tag(1), &too_short, 1));
  pair.passive.receive(2, 1024);
  const Log log([&] {
    pair.active.send(3, Data(1024, std::byte{1}));
    EXPECT_EQ(pair.passive.await(2), (Dones{{1, spi::kDataOverrun}, {2, spi::kCanceled}}));
    EXPECT_OK(pair.active.disconnected.wait());
  });
  EXPECT_EQ(into.bytes.back(), std::byte{0});
  EXPECT_TRUE(log.has_line({"the peer ended", "127.0.0.1", "longer than its receive"}));
}

TEST(Messages, AnUnregisteredBufferFailsItsRequest) {
  ConnectedPair pair;
  spi::Sge beyond = pair.active_host.memory(Data(8)).sge();
  ++beyond.length;
  pair.passive.receive(1, 9);
  EXPECT_OK(pair.active.queues->Send(tag(2), &beyond, 1, 0));
  EXPECT_EQ(pair.active.await(1), (Dones{{2, spi::kAccessViolation}}));
  EXPECT_EQ(pair.passive.await(1), (Dones{{1, spi::kCanceled}}));
}

TEST(Closing, ACompletedSendArrivesThoughItsAdapterIsReleasedAtOnce) {
  Host host;
  End receiver(host);
  const Memory& into = receiver.receive(1, 3 * kMiB);
  {
    Host leaving;
    End sender(leaving);
    connect(sender, receiver);
    sender.send(2, pattern(3 * kMiB));
    EXPECT_EQ(sender.await(1), (Dones{{2}}));
  }
  EXPECT_EQ(receiver.await(1), (Dones{{1, spi::kSuccess, 3 * kMiB}}));
  EXPECT_TRUE(into.bytes == pattern(3 * kMiB));
}

constexpr std::size_t kParcelBytes = 65536;

// Sends until the peer's stall has filled TCP's buffers. Gives how many sends have completed.
std::size_t send_until_stalled(End& sender) {
  const spi::Sge sge = sender.host.memory(pattern(kParcelBytes)).sge();
  std::size_t completed = 0;
  while (sender.queues->Send(nullptr, &sge, 1, 0) == spi::kSuccess)
    completed += sender.drain().size();
  return completed;
}

// Answers each message, which would reset a socket that had been abandoned.
std::size_t receive_until_closed(End& receiver) {
  const spi::Sge sge = receiver.host.memory(Data(kParcelBytes)).sge();
  for (std::size_t received = 0;; ++received) {
    require(receiver.queues->Send(nullptr, nullptr, 0, spi::kOpSilentSuccess));
    require(receiver.queues->Receive(tag(1), &sge, 1));
    Done done;
    while (done.number != 1) done = receiver.await(1)[0];
    if (done.status != spi::kSuccess) return received;
  }
}

TEST(Closing, CompletedSendsReachAPeerThatTakesThemOnlyAfterTheAdapterHasGone) {
  Host host(setting("NDVERBS_SOFT_BACKLOG", "1"));
  End receiver(host);
  std::size_t completed = 0;
  {
    Host leaving;
    End sender(leaving);
    connect(sender, receiver);
    completed = send_until_stalled(sender);
  }
  EXPECT_GE(receive_until_closed(receiver), completed);
}

TEST(Closing, OnLinuxCompletedSendsReachAPeerThatTakesThemOnlyAfterExitWasCalled) {
  if constexpr (os::kWindows) return;
  Host host(setting("NDVERBS_SOFT_BACKLOG", "1"));
  End end(host);
  End report(host);
  if (const auto port = child_argument()) {
    for (End* const one : {&end, &report}) {
      one->begin_connect(address_of("127.0.0.1", static_cast<std::uint16_t>(std::stoi(*port))));
      require(one->step.wait());
      one->begin_complete();
      require(one->step.wait());
    }
    report.send(0, Data(send_until_stalled(end)));
    std::exit(0);
  }
  const Listening listening(host);
  const auto child = start_child(std::to_string(listening.address.port()));
  report.receive(0, 4096);
  for (End* const one : {&end, &report}) {
    one->take_request(listening);
    one->begin_accept();
    require(one->step.wait());
  }
  const std::size_t completed = report.await(1)[0].bytes;
  std::this_thread::sleep_for(std::chrono::milliseconds(100));  // Time enough to have gone.
  EXPECT_GE(receive_until_closed(end), completed);
  EXPECT_EQ(child->wait(), 0);
}

TEST(Progress, TwoPollingThreadsExchangeMessages) {
  ConnectedPair pair;
  const auto play = [](End& end, bool serves) {
    constexpr std::uint32_t kRounds = 50;
    std::uint32_t outgoing = 0;
    const spi::Sge out{&outgoing, sizeof outgoing, 0};
    for (; outgoing < kRounds; ++outgoing) {
      const Memory& into = end.receive(1, sizeof outgoing);
      const auto send = [&] {
        require(end.queues->Send(nullptr, &out, 1, spi::kOpInline | spi::kOpSilentSuccess));
      };
      if (serves) send();
      while (end.drain().empty()) std::this_thread::yield();
      EXPECT_EQ(std::memcmp(into.bytes.data(), &outgoing, sizeof outgoing), 0);
      if (!serves) send();
    }
  };
  std::thread other(play, std::ref(pair.passive), false);
  play(pair.active, true);
  other.join();
}

TEST(Progress, GoesOnAfterACallerStopsPolling) {
  ConnectedPair pair;
  for (const auto end = os::Clock::now() + std::chrono::milliseconds(20); os::Clock::now() < end;) {
    ASSERT_EQ(pair.passive.drain(), Dones{});
  }
  pair.active.connector.reset();
  EXPECT_OK(pair.passive.disconnected.wait());
}

}  // namespace
}  // namespace ndverbs::test
