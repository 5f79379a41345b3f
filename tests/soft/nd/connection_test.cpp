#include "soft/nd/client.hpp"
#include "support/log.hpp"

namespace ndverbs::test {
namespace {

constexpr auto kLocalAddress = &spi::IND2Connector::GetLocalAddress;
constexpr auto kPeerAddress = &spi::IND2Connector::GetPeerAddress;

TEST(Connecting, CarriesPrivateDataAndReadLimitsBothWays) {
  for (const std::size_t size : {0, 1, 251}) {
    Pair pair;
    pair.active.shape.reads = 1000;
    pair.passive.shape.reads = 3;
    const Listening listening(pair.passive_host);
    pair.active.begin_connect(listening.address, pattern(size, 1));
    pair.passive.take_request(listening);
    EXPECT_EQ(pair.passive.private_data(), pattern(size, 1));
    std::pair<ULONG, ULONG> limits;
    EXPECT_OK(pair.passive.connector->GetReadLimits(&limits.first, &limits.second));
    EXPECT_EQ(limits, (std::pair<ULONG, ULONG>(128, 128)));

    pair.passive.begin_accept(pattern(size, 2));
    EXPECT_OK(pair.active.step.wait());
    EXPECT_EQ(pair.active.private_data(), pattern(size, 2));
    EXPECT_OK(pair.active.connector->GetReadLimits(&limits.first, &limits.second));
    EXPECT_EQ(limits, (std::pair<ULONG, ULONG>(3, 3)));
    EXPECT_STATUS(pair.passive.step.peek(), spi::kPending);
  }
}

TEST(Connecting, AWildcardListenerReportsTheAddressThatThePeerConnectedTo) {
  for (const char* host : {"127.0.0.1", "::1"}) {
    Pair pair;
    const os::SocketAddress target = address_of(host);
    Listening listening(pair.passive_host, os::SocketAddress::wildcard(target.family()));
    listening.address = target.with_port(listening.address.port());
    connect(pair.active, pair.passive, listening);
    EXPECT_EQ(address_from(*pair.passive.connector, kLocalAddress), listening.address);
    EXPECT_EQ(address_from(*pair.active.connector, kPeerAddress), listening.address);
    EXPECT_EQ(address_from(*pair.active.connector, kLocalAddress),
              address_from(*pair.passive.connector, kPeerAddress));
  }
}

TEST(Connecting, AConnectorMayAskForItsListenersPort) {
  Pair pair;
  const Listening own(pair.active_host);
  EXPECT_OK(pair.active.connector->Bind(own.address.get(), own.address.size()));
  const os::SocketAddress bound = address_from(*pair.active.connector, kLocalAddress);
  EXPECT_NE(bound.port(), 0);
  connect(pair.active, pair.passive);
  EXPECT_EQ(address_from(*pair.passive.connector, kPeerAddress), bound);
}

TEST(Connecting, BothEndsMayBeOnOneAdapter) {
  Host host;
  End active(host);
  End passive(host);
  connect(active, passive);
  const Memory& into = passive.receive(1, 5);
  active.send(2, text("hello"));
  passive.await(1);
  EXPECT_EQ(into.bytes, text("hello"));
}

TEST(Connecting, ARejectionBringsItsDataAndLeavesTheQueuePairReusable) {
  Pair pair;
  const Listening listening(pair.passive_host);
  pair.active.receive(1, 0);
  pair.active.begin_connect(listening.address);
  pair.passive.take_request(listening);
  EXPECT_OK(pair.passive.connector->Reject("busy", 4));
  EXPECT_STATUS(pair.active.step.wait(), spi::kConnectionRefused);
  EXPECT_EQ(pair.active.private_data(), text("busy"));

  pair.active.connector = pair.active_host.connector();
  pair.passive.connector = pair.passive_host.connector();
  connect(pair.active, pair.passive, listening);
  pair.passive.send(2, {});
  EXPECT_EQ(pair.active.await(1), (Dones{{1}}));
}

TEST(Connecting, ARequestBeyondTheBacklogIsRejected) {
  Pair pair;
  End other(pair.active_host);
  const Listening listening(pair.passive_host, address_of("127.0.0.1"), 1);
  const Log log([&] {
    pair.active.begin_connect(listening.address);
    other.begin_connect(listening.address);
    while (pair.active.step.peek() == spi::kPending && other.step.peek() == spi::kPending) {
    }
  });
  pair.passive.take_request(listening);
  pair.passive.begin_accept();
  const HRESULT outcomes[] = {pair.active.step.wait(), other.step.wait()};
  EXPECT_STATUS(std::min(outcomes[0], outcomes[1]), spi::kConnectionRefused);
  EXPECT_OK(std::max(outcomes[0], outcomes[1]));
}

TEST(Connecting, CanBeCancelledAndTimesOut) {
  Pair pair(setting("NDVERBS_SOFT_TIMEOUT_MS", "100"));
  Host patient;
  const Listening never_asked(patient);
  End cancelled(patient);
  cancelled.begin_connect(never_asked.address);
  EXPECT_OK(cancelled.connector->CancelOverlappedRequests());
  EXPECT_STATUS(cancelled.step.peek(), spi::kCanceled);

  const Log log([&] {
    pair.active.begin_connect(never_asked.address);
    EXPECT_STATUS(pair.active.step.wait(), spi::kIoTimeout);
  });
  EXPECT_TRUE(log.has_line({"iWARP", never_asked.address.text(), "in time"}));
}

// As MS-MPI does, for as long as the other rank is too busy to accept.
TEST(Connecting, MayBeRepeatedOnTheSameConnectorAfterATimeout) {
  Pair pair(setting("NDVERBS_SOFT_TIMEOUT_MS", "100"));
  Host patient;
  const Listening never_asked(patient);
  for (int attempt = 0; attempt < 2; ++attempt) {
    pair.active.begin_connect(never_asked.address);
    EXPECT_STATUS(pair.active.step.wait(), spi::kIoTimeout);
  }
  // The connector is left with the last reference to the first queue pair.
  pair.active.queues = std::move(End(pair.active_host).queues);
  pair.active.begin_connect(never_asked.address);
  EXPECT_STATUS(pair.active.step.wait(), spi::kIoTimeout);
}

TEST(Listening, APortIsTakenWhileItListensAndFreeAtOnceAfter) {
  Pair pair;
  Listening first(pair.passive_host);
  connect(pair.active, pair.passive, first);
  EXPECT_STATUS(pair.active_host.listener()->Bind(first.address.get(), first.address.size()),
                spi::kSharingViolation);
  pair.passive.connector.reset();
  EXPECT_OK(pair.active.disconnected.wait());
  first.listener.reset();
  for (int round = 0; round < 50; ++round) {
    EXPECT_EQ(Listening(pair.active_host, first.address).address, first.address);
  }
}

TEST(Listening, ARequestIsCancelledWithItsListenerOrItsConnector) {
  Pair pair;
  const Listening listening(pair.passive_host);
  spi::IND2Listener& listener = *listening.listener;
  Request& step = pair.passive.step;
  step.begun(listener, listener.GetConnectionRequest(pair.passive.connector.get(), step.get()));
  EXPECT_OK(listener.CancelOverlappedRequests());
  EXPECT_STATUS(step.peek(), spi::kCanceled);
  step.begun(listener, listener.GetConnectionRequest(pair.passive.connector.get(), step.get()));
  EXPECT_STATUS(step.peek(), spi::kPending);
  pair.passive.connector.reset();
  EXPECT_STATUS(step.peek(), spi::kCanceled);
}

TEST(Disconnecting, CancelsEachRequestOnceAtBothEnds) {
  ConnectedPair pair;
  pair.active.receive(1, 8);
  pair.passive.receive(2, 8);
  EXPECT_OK(pair.active.connector->Disconnect(nullptr));
  EXPECT_STATUS(pair.active.disconnected.wait(), spi::kConnectionDisconnected);
  EXPECT_OK(pair.passive.disconnected.wait());
  EXPECT_OK(pair.passive.connector->Disconnect(nullptr));
  pair.passive.send(3, {});
  pair.passive.receive(4, 8);
  EXPECT_EQ(pair.active.drain(), (Dones{{1, spi::kCanceled}}));
  EXPECT_EQ(pair.passive.drain(),
            (Dones{{2, spi::kCanceled}, {3, spi::kCanceled}, {4, spi::kCanceled}}));
  pair.passive.watch_disconnect();
  EXPECT_OK(pair.passive.disconnected.peek());
}

TEST(Connecting, ToTheWildcardIsABadNetworkName) {
  Host host;
  const Listening listening(host);
  End end(host);
  end.begin_connect(address_of("0.0.0.0", listening.address.port()));
  EXPECT_STATUS(end.step.peek(), spi::kBadNetworkName);
}

}  // namespace
}  // namespace ndverbs::test
