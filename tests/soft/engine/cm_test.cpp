// Two connection managers and a made-up network. Linux judges the layout, in tests/interop.
#include <gtest/gtest.h>

#include <deque>
#include <random>

#include "soft/data.hpp"
#include "soft/roce/cm/table.hpp"

namespace ndverbs::test {
namespace {

using namespace std::chrono_literals;
namespace roce = soft::roce;
using CmKind = roce::cm::Kind;
using CmEvents = std::vector<std::string>;

constexpr auto kCmTimeout = 60s;

os::SocketAddress cm_host(std::uint8_t last, std::uint16_t port) {
  sockaddr_in address{.sin_family = AF_INET, .sin_port = htons(port)};
  address.sin_addr.s_addr = htonl(0xC0000200U | last);
  return *os::SocketAddress::from(&address, sizeof address);
}

struct CmSide final : roce::ConnectionManager::Host, roce::ConnectionManager::Observer {
  CmSide(std::uint32_t seed, roce::Path ours)
      : path(ours),
        manager(*this, kCmTimeout, [random = std::mt19937(seed)]() mutable { return random(); }) {}

  void send(const roce::Path&, roce::Mad mad) noexcept override {
    std::ranges::copy(mad, batch.emplace_back().begin());
  }
  bool on_request(std::uint32_t new_id, const roce::Path& asked,
                  roce::CmParams&& params) noexcept override {
    if (asked.local != path.local) return false;
    id = new_id;
    manager.observe(id, *this);
    peers = std::move(params);
    events.push_back("request from " + asked.peer.text());
    return true;
  }
  void on_reply(roce::CmParams&& params) noexcept override {
    peers = std::move(params);
    events.emplace_back("reply");
  }
  void on_established() noexcept override { events.emplace_back("established"); }
  void on_closed(HRESULT cause, soft::ConnParams&& params) noexcept override {
    rejection = std::move(params);
    events.push_back(spi::status_text(cause));
  }

  CmKind last_sent() const { return roce::cm::decode(batch.back(), AF_INET)->kind; }

  roce::Path path;
  roce::ConnectionManager manager;
  std::deque<roce::cm::Datagram> batch;
  std::uint32_t id = 0;
  CmEvents events;
  roce::CmParams peers;
  soft::ConnParams rejection;
};

struct CmNetwork {
  void begin_connect() { client.id = client.manager.connect(client.path, request, client, now); }
  void deliver(CmSide& from, CmSide& to) {
    for (const auto& mad : std::exchange(from.batch, {}))
      EXPECT_TRUE(to.manager.receive(to.path, mad, now));
  }
  void exchange() {
    deliver(client, server);
    deliver(server, client);
  }
  void pass(soft::Duration time) {
    const soft::Time end = now + time;
    while ((now = std::min({end, client.manager.deadline(), server.manager.deadline()})) < end) {
      client.manager.on_deadline(now);
      server.manager.on_deadline(now);
    }
  }
  void reach_reply() {
    begin_connect();
    exchange();
    server.manager.accept(server.id, reply, now);
    exchange();
  }
  void establish() {
    reach_reply();
    client.manager.complete(client.id);
    exchange();
  }

  soft::Time now;
  CmSide client{1, {cm_host(1, 50000), cm_host(2, 7471)}};
  CmSide server{2, {cm_host(2, 7471), cm_host(1, 50000)}};
  roce::CmParams request{0x123456, 0xABCDEF, 3, 4, 5, 17, 6, 106, 2048, pattern(56)};
  roce::CmParams reply{0x654321, 0xFEDCBA, 2, 1, 7, 19, 7, 0, 1024, text("yes")};
  const std::string requested = "request from 192.0.2.1:50000";
  const std::string refused = spi::status_text(spi::kConnectionRefused);
  const std::string disconnected = spi::status_text(spi::kConnectionDisconnected);
};

struct RoceCm : testing::Test, CmNetwork {};

auto cm_numbers(const roce::CmParams& of) {
  return std::tuple(of.qpn, of.first_psn, of.responder_resources, of.initiator_depth,
                    of.rnr_retry_count, of.retry_count, of.ack_timeout, of.traffic_class, of.mtu);
}

TEST_F(RoceCm, CarriesBothSidesParamsAndDisconnects) {
  establish();
  EXPECT_EQ(cm_numbers(server.peers), cm_numbers(request));
  EXPECT_EQ(server.peers.private_data, request.private_data);
  EXPECT_EQ(cm_numbers(client.peers), cm_numbers(reply));
  EXPECT_EQ(client.peers.private_data, text("yes") + Data(193));
  client.manager.release(client.id, now);
  EXPECT_TRUE(client.manager.has_closing_connections());
  exchange();
  EXPECT_FALSE(client.manager.has_closing_connections());
  EXPECT_EQ(client.events, (CmEvents{"reply", "established"}));
  EXPECT_EQ(server.events, (CmEvents{requested, "established", disconnected}));
}

TEST_F(RoceCm, RequestHasRdmaCmsServiceAndIpHeader) {
  begin_connect();
  const auto bytes = [&](std::ptrdiff_t at, std::ptrdiff_t count) {
    return Data(client.batch[0].begin() + at, client.batch[0].begin() + at + count);
  };
  EXPECT_EQ(bytes(0, 4), hex("01070203"));
  EXPECT_EQ(bytes(32, 8), hex("00000000 01061d2f"));
  EXPECT_EQ(bytes(80, 16), hex("00000000 00000000 0000ffff c0000201"));
  EXPECT_EQ(bytes(164, 36),
            hex("0040c350") + Data(12) + hex("c0000201") + Data(12) + hex("c0000202"));
}

TEST_F(RoceCm, LostRejectionIsRepeatedWithItsData) {
  begin_connect();
  exchange();
  server.manager.reject(server.id, text("no"));
  server.manager.release(server.id, now);
  server.batch.clear();
  pass(150ms);
  exchange();
  EXPECT_EQ(client.events, CmEvents{refused});
  EXPECT_EQ(client.rejection.private_data, text("no") + Data(146));
  EXPECT_EQ(client.rejection.reject_reason, 28);
  EXPECT_EQ(server.events, CmEvents{requested});
}

TEST_F(RoceCm, PortWithNoListenerRejects) {
  client.path.peer = cm_host(2, 9);
  begin_connect();
  exchange();
  EXPECT_EQ(client.events, CmEvents{refused});
  EXPECT_EQ(client.rejection.reject_reason, 8);
  EXPECT_TRUE(server.events.empty());
}

TEST_F(RoceCm, SilentPeerTimesOutAndIsForgotten) {
  begin_connect();
  pass(kCmTimeout - 1ms);
  EXPECT_TRUE(client.events.empty());
  pass(2ms);
  EXPECT_EQ(client.events, CmEvents{spi::status_text(spi::kIoTimeout)});
  client.manager.release(client.id, now);
  pass(2 * kCmTimeout);
  EXPECT_EQ(client.manager.deadline(), soft::kNever);
}

TEST_F(RoceCm, SlowServerSendsAnMra) {
  begin_connect();
  pass(150ms);
  deliver(client, server);
  EXPECT_EQ(server.last_sent(), CmKind::kMra);
  exchange();
  pass(kCmTimeout + 2s);
  EXPECT_TRUE(client.events.empty());
  EXPECT_EQ(server.events, CmEvents{requested});
}

TEST_F(RoceCm, AbandonedRequestOrReplyIsRejected) {
  begin_connect();
  client.manager.release(client.id, now);
  exchange();
  EXPECT_EQ(std::exchange(server.events, {}), (CmEvents{requested, refused}));
  reach_reply();
  client.manager.release(client.id, now);
  exchange();
  EXPECT_EQ(server.events, (CmEvents{requested, refused}));
}

TEST_F(RoceCm, FirstPacketStandsInForTheRtu) {
  reach_reply();
  server.manager.on_first_packet(server.id);
  client.manager.complete(client.id);
  exchange();
  EXPECT_EQ(server.events, (CmEvents{requested, "established"}));
}

TEST_F(RoceCm, CrossingDisconnectsBothFinish) {
  establish();
  client.manager.release(client.id, now);
  server.manager.release(server.id, now);
  exchange();
  EXPECT_FALSE(client.manager.has_closing_connections() ||
               server.manager.has_closing_connections());
}

TEST_F(RoceCm, AnotherHostCannotDisconnect) {
  establish();
  client.manager.release(client.id, now);
  EXPECT_FALSE(server.manager.receive({cm_host(2, 0), cm_host(3, 0)}, client.batch.back(), now));
  EXPECT_FALSE(server.manager.receive(server.path, roce::cm::Datagram{}, now));
  EXPECT_EQ(server.events.back(), "established");
}

TEST_F(RoceCm, UnknownConnectionsDisconnectIsAnswered) {
  establish();
  client.manager.release(client.id, now);
  CmSide restarted(3, server.path);
  deliver(client, restarted);
  deliver(restarted, client);
  EXPECT_FALSE(client.manager.has_closing_connections());
}

TEST_F(RoceCm, ProbeIsAnsweredAndEndsNothing) {
  establish();
  client.manager.probe(client.path);
  deliver(client, server);
  EXPECT_EQ(server.last_sent(), CmKind::kDrep);
  deliver(server, client);
  EXPECT_EQ(client.events.back(), "established");
  EXPECT_EQ(server.events.back(), "established");
}

TEST_F(RoceCm, OldestTimeWaitEntryMakesRoom) {
  roce::cm::Table table;
  for (std::uint32_t id = 1; id <= roce::cm::Table::kMaxTimeWait + 1; ++id) {
    table.enter_time_wait(table.add({.id = id}), now + id * 1ms);
  }
  EXPECT_EQ(table.find(1), nullptr);
  EXPECT_NE(table.find(2), nullptr);
}

// Each datagram is lost, kept for later or delivered, and may then come again.
void cm_deliver_badly(CmSide& from, CmSide& to, soft::Time now, std::mt19937& random) {
  std::shuffle(from.batch.begin(), from.batch.end(), random);
  for (const auto& mad : std::exchange(from.batch, {})) {
    const auto fate = random() % 10;
    if (fate >= 4) to.manager.receive(to.path, mad, now);
    if (fate >= 2 && fate < 6) from.batch.push_back(mad);
  }
}

TEST(RoceCmSimulation, EachEventComesOnceThroughLossDuplicationAndReordering) {
  for (std::uint32_t seed = 0; seed < 300; ++seed) {
    std::mt19937 random(seed);
    CmNetwork net;
    net.begin_connect();
    for (int step = 0; step < 200; ++step) {
      cm_deliver_badly(net.client, net.server, net.now, random);
      cm_deliver_badly(net.server, net.client, net.now, random);
      // Calls that do not fit the state do nothing.
      if (random() % 3 == 0) net.server.manager.accept(net.server.id, net.reply, net.now);
      if (random() % 3 == 0) net.client.manager.complete(net.client.id);
      if (net.client.events.size() == 2) net.client.manager.release(net.client.id, net.now);
      net.pass(200ms);
    }
    ASSERT_EQ(net.client.events, (CmEvents{"reply", "established"})) << "seed " << seed;
    ASSERT_EQ(net.server.events, (CmEvents{net.requested, "established", net.disconnected}))
        << "seed " << seed;
    ASSERT_FALSE(net.client.manager.has_closing_connections()) << "seed " << seed;
  }
}

}  // namespace
}  // namespace ndverbs::test
