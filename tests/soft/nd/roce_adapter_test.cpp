// The adapter with NDVERBS_SOFT=roce, through real sockets.
#include <thread>

#include "os/udp_socket.hpp"
#include "soft/nd/client.hpp"
#include "soft/roce/packet_batch.hpp"
#include "spi/mana.hpp"
#include "spi/queue_pair_number.hpp"
#include "support/child.hpp"
#include "support/log.hpp"

namespace ndverbs::test {
namespace {

Environment with_roce(Environment more = {}) {
  more.emplace_back("NDVERBS_SOFT", "roce");
  return more;
}

UINT32 number_of(const End& end) {
  return spi::query<spi::IQueuePairNumber>(*end.queues)->GetNumber();
}

void expect_traffic(Pair& pair, std::size_t size) {
  const Memory& into = pair.passive.receive(1, size);
  const Memory& target = pair.passive_host.memory(Data(size));
  Memory& source = pair.active_host.memory(pattern(size, 2));
  Memory& sink = pair.active_host.memory(Data(size));
  pair.active.send(2, pattern(size));
  EXPECT_OK(pair.active.write(3, source.sge(), target.address(), target.token()));
  EXPECT_OK(pair.active.read(4, sink.sge(), target.address(), target.token()));
  EXPECT_EQ(pair.active.await(3), (Dones{{2}, {3}, {4}}));
  EXPECT_EQ(pair.passive.await(1), (Dones{{1, spi::kSuccess, static_cast<ULONG>(size)}}));
  EXPECT_TRUE(into.bytes == pattern(size) && sink.bytes == source.bytes) << size;
}

TEST(RoceAdapter, SendsWritesAndReadsByEachWayOut) {
  const std::pair<const char*, Environment> ways[] = {
      {"127.0.0.1", {}},
      {"::1", setting("NDVERBS_SOFT_ROCE_MTU", "1k")},
      {"127.0.0.1", setting("NDVERBS_SOFT_ROCE_SEGMENTATION", "off")},
      {"127.0.0.1", setting("NDVERBS_SOFT_ROCE_SOCKET", "raw")}};
  for (const auto& [host, settings] : ways) {
    SCOPED_TRACE(host);
    Pair pair(with_roce(settings));
    connect(pair.active, pair.passive, Listening(pair.passive_host, address_of(host)));
    for (const std::size_t size : {0, 1, 4096, 4097, 700'001}) expect_traffic(pair, size);
    EXPECT_EQ(pair.active_host.counter("dropped_bad_icrc"), 0U);
  }
}

TEST(RoceAdapter, ItsSocketShowsEcnsMark) {
  const Host sockets_started;
  for (const char* host : {"127.0.0.1", "::1"}) {
    os::UdpSocket socket;
    ASSERT_EQ(socket.open_at(address_of(host)), os::SocketError::kNone);
    Data bytes(os::UdpSocket::kReceiveSlotBytes);
    const os::Burst word{std::span(bytes).first(4), 4};
    for (const std::uint8_t traffic_class : {106, 107}) {
      socket.set_traffic_class(socket.local_address().family(), traffic_class);
      ASSERT_EQ(socket.send(socket.local_address(), {&word, 1}), os::SocketError::kNone);
      os::ReceivedBurst burst;
      while (socket.receive(bytes.data(), {&burst, 1}).empty()) std::this_thread::yield();
      // Wine cannot set IPv6's class.
      const bool is_set = !os::kWindows || socket.local_address().family() == AF_INET;
      EXPECT_EQ(burst.congestion_experienced, is_set && traffic_class == 107) << host;
    }
  }
}

TEST(RoceAdapter, CarriesImmediatesWhichIwarpDoesNotOffer) {
  const Pair plain;
  EXPECT_FALSE(spi::query<spi::IND2ManaQueuePair>(*plain.active.queues));
  EXPECT_FALSE(spi::query<spi::IND2ManaCompletionQueue>(*plain.active.results));

  ConnectedPair pair(with_roce());
  const auto queues = spi::query<spi::IND2ManaQueuePair>(*pair.active.queues);
  const Memory& target = pair.passive_host.memory(Data(5000));
  const spi::Sge source = pair.active_host.memory(pattern(5000)).sge();
  EXPECT_OK(queues->SendWithImmediate(tag(1), nullptr, 0, 0, 0x01020304));
  EXPECT_OK(queues->WriteWithImmediate(tag(2), &source, 1, target.address(), target.token(), 0, 9));
  pair.passive.receive(3, 8);
  const Memory& untouched = pair.passive.receive(4, 8);
  EXPECT_EQ(pair.active.await(2), (Dones{{1}, {2}}));

  spi::ManaResult results[2]{};
  ASSERT_EQ(
      spi::query<spi::IND2ManaCompletionQueue>(*pair.passive.results)->GetManaResults(results, 2),
      2U);
  EXPECT_EQ(results[0].request_type, spi::ManaRequestType::kReceiveWithImmediate);
  EXPECT_EQ(results[0].immediate, 0x01020304U);
  EXPECT_EQ(results[1].request_type, spi::ManaRequestType::kWriteWithImmediateArrived);
  EXPECT_EQ(results[1].immediate, 9U);
  EXPECT_EQ(results[1].bytes_transferred, 5000U);
  EXPECT_TRUE(target.bytes == pattern(5000) && untouched.bytes == Data(8));
}

TEST(RoceAdapter, PadsPrivateDataAndRejectsAsACardDoes) {
  Pair pair(with_roce());
  Listening listening(pair.passive_host);
  pair.active.begin_connect(listening.address, text("hi"));
  pair.passive.take_request(listening);
  EXPECT_EQ(pair.passive.private_data(), text("hi") + Data(54));
  EXPECT_STATUS(pair.passive.connector->Reject(Data(149).data(), 149), spi::kInvalidBufferSize);
  EXPECT_OK(pair.passive.connector->Reject("no", 2));
  EXPECT_STATUS(pair.active.step.wait(), spi::kConnectionRefused);
  EXPECT_EQ(pair.active.private_data(), text("no") + Data(146));

  End caller(pair.active_host);
  End callee(pair.passive_host);
  caller.begin_connect(listening.address);
  callee.take_request(listening);
  callee.begin_accept(text("yes"));
  EXPECT_OK(caller.step.wait());
  EXPECT_EQ(caller.private_data(), text("yes") + Data(193));

  EXPECT_STATUS(
      pair.active_host.listener()->Bind(listening.address.get(), listening.address.size()),
      spi::kSharingViolation);
  listening.listener.reset();
  End late(pair.active_host);
  late.begin_connect(listening.address);
  EXPECT_STATUS(late.step.wait(), spi::kConnectionRefused);
}

TEST(RoceAdapter, ADeniedWriteFailsAndEndsTheConnectionAtBothEnds) {
  ConnectedPair pair(with_roce());
  const Memory& target = pair.passive_host.memory(Data(8), spi::kMrRemoteRead);
  pair.passive.receive(1, 0);
  EXPECT_OK(pair.active.write(2, pair.active_host.memory(pattern(8)).sge(), target.address(),
                              target.token()));
  EXPECT_EQ(pair.active.await(1), (Dones{{2, spi::kAccessViolation}}));
  EXPECT_EQ(pair.passive.await(1), (Dones{{1, spi::kCanceled}}));
  EXPECT_OK(pair.active.disconnected.wait());
  EXPECT_OK(pair.passive.disconnected.wait());
}

TEST(RoceAdapter, APortThatAnotherKindOfProgramHoldsIsNamedWithTheWayOut) {
  const Host host(with_roce());
  const os::SocketAddress taken = address_of("127.0.0.1");
  os::UdpSocket stranger;
  ASSERT_EQ(stranger.open_at(taken.with_port(4791)), os::SocketError::kNone);
  const Log log([&] {
    EXPECT_STATUS(host.listener()->Bind(taken.get(), taken.size()), spi::kSharingViolation);
  });
  EXPECT_TRUE(log.has_line({"127.0.0.1:4791", "127.0.0.2", "NDVERBS_SOFT=iwarp"}));
  EXPECT_NE(Listening(host, address_of("::1")).address.port(), 0);
}

TEST(RoceAdapter, AQueuePairHasANumberWhichIwarpDoesNotOfferAndTakesANewContext) {
  EXPECT_FALSE(spi::query<spi::IQueuePairNumber>(*Pair().active.queues));

  Pair pair(with_roce());
  EXPECT_NE(number_of(pair.active), number_of(pair.passive));
  spi::query<spi::IQueuePairNumber>(*pair.active.queues)->SetContext(tag(7));
  connect(pair.active, pair.passive);
  pair.active.receive(1, 0);
  pair.active.send(2, {});
  EXPECT_OK(pair.active.queues->Flush());
  spi::Result results[2]{};
  ASSERT_EQ(pair.active.results->GetResults(results, 2), 2U);
  for (const spi::Result& result : results) EXPECT_EQ(result.queue_pair_context, tag(7));
}

TEST(RoceAdapter, DropsAndCountsStrayPacketsAndCarriesOn) {
  namespace roce = soft::roce;
  ConnectedPair pair(with_roce());
  const os::SocketAddress adapter = address_of("127.0.0.1", roce::kUdpPort);
  os::UdpSocket stranger;
  ASSERT_EQ(stranger.open_at(address_of("127.0.0.1")), os::SocketError::kNone);
  const auto send = [&](auto damage, const char* counter, std::uint32_t qpn = 0) {
    roce::PacketBatch batch;
    batch.start({stranger.local_address(), adapter}, roce::Framing::kUdp);
    batch.add({.qpn = qpn});
    os::Burst burst = batch.bursts()[0];
    damage(burst.bytes);
    stranger.send(adapter, {&burst, 1});
    while (pair.passive_host.counter(counter) == 0) std::this_thread::yield();
  };
  send([](soft::Bytes& bytes) { bytes = bytes.first(11); }, "dropped_malformed");
  send([](soft::Bytes& bytes) { bytes.back() ^= std::byte{1}; }, "dropped_bad_icrc");
  send([](soft::Bytes&) {}, "dropped_unknown_queue_pair");
  if constexpr (!os::kWindows) {  // Wine has only 127.0.0.1.
    stranger.close();
    ASSERT_EQ(stranger.open_at(address_of("127.0.0.3")), os::SocketError::kNone);
    send([](soft::Bytes&) {}, "dropped_wrong_address", number_of(pair.passive));
  }
  expect_traffic(pair, 100);
}

}  // namespace
}  // namespace ndverbs::test
