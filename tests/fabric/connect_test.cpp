#include <gtest/gtest.h>

#include <array>
#include <set>

#include "fabric/fixture/connection.hpp"
#include "os/platform.hpp"
#include "support/tcp.hpp"

namespace ndverbs::test {
namespace {

constexpr std::size_t kMaxConnectionData = 55;

TEST(Connect, EventsNameTheirEndpoints) {
  const Listener listener;
  Side client(listener.address());
  client.connect();
  Event request = listener.next_request();
  EXPECT_EQ(request.source, &listener.pep->fid);
  ASSERT_NE(request.info->handle, nullptr);
  EXPECT_EQ(request.info->handle->fclass, FI_CLASS_CONNREQ);
  Side server(std::move(request.info));
  server.accept();
  EXPECT_EQ(await_event(*client.eq, FI_CONNECTED).source, &client.ep->fid);
  EXPECT_EQ(await_event(*server.eq, FI_CONNECTED).source, &server.ep->fid);
  EXPECT_TRUE(stays_empty(*listener.eq));
}

TEST(Connect, BothEndsAgreeOnTheAddresses) {
  for (const std::string& host : {loopback(), std::string("::1")}) {
    Pair pair({}, host);
    const HostPort client_name = name_of(pair.client.ep->fid);
    EXPECT_NE(client_name.port, "0");
    EXPECT_EQ(peer_of(*pair.server.ep), client_name);
    EXPECT_EQ(host_port(pair.server.info->dest_addr), client_name);
    EXPECT_EQ(pair.listener.address().host, host);
    EXPECT_EQ(peer_of(*pair.client.ep), pair.listener.address());
    EXPECT_EQ(name_of(pair.server.ep->fid), pair.listener.address());
    EXPECT_EQ(host_port(pair.server.info->src_addr), pair.listener.address());
    expect_delivery(pair.client, pair.server);
  }
}

TEST(Connect, NameTooLargeForTheBufferReportsItsSize) {
  const Pair pair;
  for (fid* endpoint : {&pair.listener.pep->fid, &pair.client.ep->fid}) {
    std::size_t length = 0;
    EXPECT_EQ(fi_getname(endpoint, nullptr, &length), -FI_ETOOSMALL);
    EXPECT_EQ(length, sizeof(sockaddr_in));
  }
  std::string bytes = blank(sizeof(sockaddr_in));
  std::size_t length = 4;
  EXPECT_EQ(fi_getpeer(pair.client.ep.get(), bytes.data(), &length), -FI_ETOOSMALL);
  EXPECT_EQ(length, sizeof(sockaddr_in));
  EXPECT_EQ(bytes.substr(4), blank(sizeof(sockaddr_in) - 4));
}

TEST(Wildcard, ListenerTakesLoopbackConnections) {
  for (const auto& [wildcard, host] :
       {std::pair{"0.0.0.0", "127.0.0.1"}, {"::", "::1"}, {"", "127.0.0.1"}}) {
    const Listener listener(local_info({}, wildcard));
    Side client(HostPort{host, listener.address().port});
    Side server = establish(client, listener);
    EXPECT_EQ(name_of(server.ep->fid).host, host);
    expect_delivery(client, server);
  }
}

TEST(SoftIwarp, DomainOpenedBeforeListeningServesEveryAddress) {
  const Listener listener(local_info({}, "::"));
  Host server;
  for (const char* host : {"127.0.0.1", "127.0.0.2", "::1"}) {
    Side client(HostPort{host, listener.address().port});
    client.connect();
    const Fid<fid_ep> accepted = server.open_endpoint(*listener.next_request().info);
    must(fi_accept(accepted.get(), nullptr, 0));
    await_event(*client.eq, FI_CONNECTED);
    EXPECT_EQ(name_of(accepted->fid).host, host);
  }
}

TEST(Connect, SetnameChoosesTheListeningAddress) {
  const Host host(local_info({}, "0.0.0.0"));
  const Info chosen = local_info();
  Fid<fid_pep> pep;
  must(fi_passive_ep(host.fabric.get(), host.info.get(), Out(pep), nullptr));
  must(fi_setname(&pep->fid, chosen->src_addr, chosen->src_addrlen));
  must(fi_pep_bind(pep.get(), &host.eq->fid, 0));
  must(fi_listen(pep.get()));
  EXPECT_EQ(name_of(pep->fid).host, loopback());
}

TEST(Connect, AddressGivenToTheCallWinsOverTheInfo) {
  const Listener listener;
  Side client(HostPort{loopback(), "1"});
  const Info real = peer_info(loopback(), listener.address().port);
  must(fi_connect(client.ep.get(), real->dest_addr, "here", 4));
  EXPECT_EQ(listener.next_request().data, "here");
}

TEST(Connect, NullAddressMeansTheOneInTheInfo) {
  const Listener listener;
  const Side client(listener.address());
  must(fi_connect(client.ep.get(), nullptr, "here", 4));
  EXPECT_EQ(listener.next_request().data, "here");
}

TEST(Connect, NoAddressAtAllFails) {
  const Side client;
  EXPECT_EQ(fi_connect(client.ep.get(), nullptr, nullptr, 0), -FI_EINVAL);
}

TEST(Connect, PortInUseIsReported) {
  const Listener first;
  const Host host(local_info({}, loopback(), first.address().port));
  Fid<fid_pep> pep;
  int result = fi_passive_ep(host.fabric.get(), host.info.get(), Out(pep), nullptr);
  if (result == 0) {
    must(fi_pep_bind(pep.get(), &host.eq->fid, 0));
    result = fi_listen(pep.get());
  }
  EXPECT_EQ(result, -FI_EADDRINUSE);
}

TEST(Connect, PortIsFreeAgainOnceItsListenerCloses) {
  std::string port;
  {
    Pair pair;
    port = pair.listener.address().port;
    expect_delivery(pair.client, pair.server);
  }
  EXPECT_EQ(Listener(local_info({}, loopback(), port)).address().port, port);
}

TEST(Connect, NoListenerMeansConnectionRefusedAndCancelsReceives) {
  const TcpSocket reserved = TcpSocket::bound();
  Side client(HostPort{loopback(), reserved.port()});
  must(fi_enable(client.ep.get()));
  client.post_receive(8);
  client.connect();
  const Event rejection = next_event(*client.eq);
  EXPECT_EQ(rejection.error, FI_ECONNREFUSED);
  EXPECT_EQ(rejection.source, &client.ep->fid);
  EXPECT_EQ(rejection.data, "");
  EXPECT_NE(
      std::string_view(fi_eq_strerror(client.eq.get(), rejection.prov_errno, nullptr, nullptr, 0))
          .find("ND_CONNECTION_REFUSED"),
      std::string_view::npos);
  EXPECT_TRUE(stays_empty(*client.eq));
  client.ep.reset();
  expect_cancelled(*client.rx, 0, 1);
}

TEST(Connect, SecondConnectFailsAndHarmsNothing) {
  Pair pair;
  EXPECT_LT(fi_connect(pair.client.ep.get(), pair.client.info->dest_addr, nullptr, 0), 0);
  EXPECT_LT(fi_accept(pair.server.ep.get(), nullptr, 0), 0);
  EXPECT_LT(fi_accept(pair.client.ep.get(), nullptr, 0), 0);
  expect_delivery(pair.client, pair.server);
}

TEST(Connect, ConnectionsOutliveTheirListener) {
  Pair pair;
  pair.listener.pep.reset();
  expect_delivery(pair.client, pair.server);
}

TEST(Connect, ClosingTheListenerRejectsAnUnansweredRequest) {
  Listener listener;
  Side client(listener.address());
  client.connect();
  const Event request = listener.next_request();
  listener.pep.reset();
  listener.eq.reset();
  listener.fabric.reset();
  EXPECT_NE(next_event(*client.eq).error, 0);
}

TEST(Connect, ClosingTheAcceptorBeforeItAcceptsFailsTheConnect) {
  const Listener listener;
  Side client(listener.address());
  client.connect();
  Side(listener.next_request().info).ep.reset();
  EXPECT_NE(next_event(*client.eq).error, 0);
}

TEST(Connect, RequestsThatArriveTogetherAreAllServed) {
  constexpr std::size_t kClients = 24;
  const Listener listener;
  Host clients(peer_info(loopback(), listener.address().port));
  Host servers;
  std::vector<Fid<fid_ep>> endpoints;
  for (std::size_t number = 0; number < kClients; ++number) {
    const std::string name = std::to_string(number);
    endpoints.push_back(clients.open_endpoint(*clients.info));
    must(fi_connect(endpoints.back().get(), clients.info->dest_addr, name.data(), name.size()));
  }
  std::set<std::string> names;
  for (std::size_t number = 0; number < kClients; ++number) {
    const Event request = listener.next_request();
    names.insert(request.data);
    endpoints.push_back(servers.open_endpoint(*request.info));
    must(fi_accept(endpoints.back().get(), nullptr, 0));
  }
  std::set<fid_t> connected;
  for (const Host* host : {&clients, &servers}) {
    for (std::size_t number = 0; number < kClients; ++number) {
      connected.insert(await_event(*host->eq, FI_CONNECTED).source);
    }
  }
  EXPECT_EQ(names.size(), kClients);
  EXPECT_EQ(connected.size(), 2 * kClients);
}

TEST(Connect, FirstMessageMayLeaveAtOnce) {
  const Listener listener;
  for (std::size_t round = 0; round < 50; ++round) {
    Side client(listener.address());
    client.connect();
    Side server(listener.next_request().info);
    must(fi_enable(server.ep.get()));
    const Buffer& target = server.post_receive(64);
    server.accept();
    await_event(*client.eq, FI_CONNECTED);
    client.post_send(pattern(64, round));
    await_success(*server.rx);  // Before the server has read its own FI_CONNECTED.
    ASSERT_EQ(target.view(), pattern(64, round));
  }
}

TEST(ConnectionData, LimitIsThatOfLinuxVerbs) {
  const Listener listener;
  const Side side;
  for (fid* endpoint : {&listener.pep->fid, &side.ep->fid}) {
    std::size_t limit = 0;
    std::size_t length = sizeof limit;
    must(fi_getopt(endpoint, FI_OPT_ENDPOINT, FI_OPT_CM_DATA_SIZE, &limit, &length));
    EXPECT_EQ(limit, kMaxConnectionData);
    length = 1;
    EXPECT_EQ(fi_getopt(endpoint, FI_OPT_ENDPOINT, FI_OPT_CM_DATA_SIZE, &limit, &length),
              -FI_ETOOSMALL);
  }
}

TEST(ConnectionData, ArrivesWithItsExactLengthInAllThreeMessages) {
  const Listener listener;
  // Trailing zeros look like the padding that some adapters add.
  for (const std::string& data :
       {std::string(), pattern(1), pattern(kMaxConnectionData), std::string("a\0\0", 3)}) {
    SCOPED_TRACE(data.size());
    Side accepted(listener.address());
    accepted.connect(data);
    Event request = listener.next_request();
    EXPECT_EQ(request.data, data);
    Side server(std::move(request.info));
    const std::string reply(data.rbegin(), data.rend());
    server.accept(reply);
    EXPECT_EQ(await_event(*accepted.eq, FI_CONNECTED).data, reply);
    EXPECT_EQ(await_event(*server.eq, FI_CONNECTED).data, "");

    Side rejected(listener.address());
    rejected.connect();
    must(fi_reject(listener.pep.get(), listener.next_request().info->handle, data.data(),
                   data.size()));
    const Event rejection = next_event(*rejected.eq);
    EXPECT_EQ(rejection.error, FI_ECONNREFUSED);
    EXPECT_EQ(rejection.data, data);
  }
}

TEST(ConnectionData, OneByteTooManyFailsAndTheCallCanBeRepeated) {
  const std::string excess = pattern(kMaxConnectionData + 1);
  const Listener listener;
  Side client(listener.address());
  EXPECT_EQ(fi_connect(client.ep.get(), client.info->dest_addr, excess.data(), excess.size()),
            -FI_EINVAL);
  client.connect();
  Event request = listener.next_request();
  EXPECT_EQ(fi_reject(listener.pep.get(), request.info->handle, excess.data(), excess.size()),
            -FI_EINVAL);
  Side server(std::move(request.info));
  EXPECT_EQ(fi_accept(server.ep.get(), excess.data(), excess.size()), -FI_EINVAL);
  server.accept("fits");
  EXPECT_EQ(await_event(*client.eq, FI_CONNECTED).data, "fits");
}

TEST(ConnectionData, IsCutToTheReadersBuffer) {
  const Listener listener;
  Side client(listener.address());
  client.connect("0123456789");
  constexpr std::size_t kCapacity = sizeof(fi_eq_cm_entry) + 4;
  alignas(fi_eq_cm_entry) std::array<char, kCapacity + 1> bytes{};
  std::uint32_t kind = 0;
  ASSERT_EQ(fi_eq_sread(listener.eq.get(), &kind, bytes.data(), kCapacity, kTimeoutMs, 0),
            static_cast<ssize_t>(kCapacity));
  const Info request(reinterpret_cast<fi_eq_cm_entry*>(bytes.data())->info);
  EXPECT_STREQ(&bytes[sizeof(fi_eq_cm_entry)], "0123");
}

TEST(ConnectionData, RejectDataIsCopiedToTheReadersBuffer) {
  const Listener listener;
  Side client(listener.address());
  client.connect();
  must(fi_reject(listener.pep.get(), listener.next_request().info->handle, "too busy", 8));
  fi_eq_cm_entry entry{};
  std::uint32_t kind = 0;
  ASSERT_EQ(fi_eq_sread(client.eq.get(), &kind, &entry, sizeof entry, kTimeoutMs, 0), -FI_EAVAIL);
  std::string reason = "........";
  fi_eq_err_entry failure{};
  failure.err_data = reason.data();
  failure.err_data_size = 3;
  ASSERT_GT(fi_eq_readerr(client.eq.get(), &failure, 0), 0);
  EXPECT_EQ(failure.err_data_size, 3U);
  EXPECT_EQ(reason, "too.....");
}

}  // namespace
}  // namespace ndverbs::test
