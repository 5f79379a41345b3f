#include <gtest/gtest.h>

#include <rdma/rdma_verbs.h>

#include <atomic>
#include <thread>

#include "support/tcp.hpp"
#include "verbs/fixture/endpoint.hpp"

namespace ndverbs::test {
namespace {

// InfiniBand and RoCE pad private data with zeros.
std::string unpadded(const std::string& data) { return data.substr(0, data.find('\0')); }

struct Connect : testing::Test {
  Connect() { client.create_queue_pair(); }

  CmEvent request(rdma_conn_param param = conn_param()) {
    must(rdma_connect(client.id.get(), &param));
    return await_event(*listener.events, RDMA_CM_EVENT_CONNECT_REQUEST);
  }

  bool is_iwarp() const { return client.id->verbs->device->transport_type == IBV_TRANSPORT_IWARP; }

  Listener listener;
  End client{listener.host, listener.port()};
};

TEST_F(Connect, PrivateDataGoesAsItIsAndIrdAndOrdAreSwapped) {
  const std::string longest(56, 'q');
  rdma_conn_param param = conn_param(longest);
  param.responder_resources = 2;
  param.initiator_depth = 8;
  const CmEvent incoming = request(param);
  EXPECT_EQ(incoming.listen_id, listener.id.get());
  EXPECT_EQ(incoming.id->context, &listener);
  EXPECT_EQ(incoming.id->channel, listener.events.get());
  EXPECT_EQ(unpadded(incoming.data), longest);
  EXPECT_EQ(incoming.param.conn.responder_resources, 8);
  EXPECT_EQ(incoming.param.conn.initiator_depth, 2);

  End server(incoming);
  server.create_queue_pair();
  param = conn_param("reply");
  must(rdma_accept(server.id.get(), &param));
  const CmEvent established = await_event(*client.events, RDMA_CM_EVENT_ESTABLISHED);
  EXPECT_EQ(established.id, client.id.get());
  EXPECT_EQ(unpadded(established.data), "reply");
  EXPECT_EQ(await_event(*server.events, RDMA_CM_EVENT_ESTABLISHED).id, server.id.get());
}

TEST_F(Connect, RejectionHasLinuxsStatusAndTheData) {
  const End server(request());
  must(rdma_reject(server.id.get(), "busy", 4));
  const CmEvent rejection = next_event(*client.events);
  EXPECT_EQ(rejection.event, RDMA_CM_EVENT_REJECTED);
  EXPECT_EQ(rejection.status, is_iwarp() ? -ECONNREFUSED : 28);
  EXPECT_EQ(unpadded(rejection.data), "busy");
  EXPECT_EQ(errno_of(rdma_accept(server.id.get(), nullptr)), EINVAL);
}

TEST_F(Connect, TooMuchDataForARejectionIsAnError) {
  const End server(request());
  const std::string data(is_iwarp() ? 255 : 149, 'r');
  const int result = rdma_reject(server.id.get(), data.data(), data.size());
  // Some iWARP adapters take all 255 bytes that rdma_cm's length can express.
  if (result == 0 && is_iwarp()) {
    EXPECT_EQ(next_event(*client.events).data, data);
    return;
  }
  EXPECT_EQ(errno_of(result), EINVAL);
  must(rdma_reject(server.id.get(), data.data(), 148));
  EXPECT_EQ(next_event(*client.events).data, data.substr(0, 148));
}

TEST(Roce, AReplyCarries196BytesAndARejectionItsReason) {
  const Listener listener;
  const std::string longest(196, 'a');
  for (const bool accepts : {true, false}) {
    End client(listener.host, listener.port());
    client.create_queue_pair();
    must(rdma_connect(client.id.get(), nullptr));
    End server(await_event(*listener.events, RDMA_CM_EVENT_CONNECT_REQUEST));
    server.create_queue_pair();
    rdma_conn_param reply = conn_param(longest);
    must(accepts ? rdma_accept(server.id.get(), &reply) : rdma_reject(server.id.get(), nullptr, 0));
    const CmEvent answer = next_event(*client.events);
    EXPECT_EQ(answer.status, accepts ? 0 : 28);
    EXPECT_EQ(unpadded(answer.data), accepts ? longest : "");
  }
}

TEST(Roce, TimewaitExitFollowsDisconnectedAtBothEnds) {
  const Pair pair;
  must(rdma_disconnect(pair.client.id.get()));
  for (const End* end : {&pair.client, &pair.server}) {
    await_event(*end->events, RDMA_CM_EVENT_DISCONNECTED);
    EXPECT_EQ(await_event(*end->events, RDMA_CM_EVENT_TIMEWAIT_EXIT).id, end->id.get());
  }
}

TEST_F(Connect, DisconnectFlushesAQueuePairThatHasNotConnected) {
  End unused(listener.host, listener.port());
  unused.create_queue_pair();
  unused.post_receive(8);
  EXPECT_EQ(errno_of(rdma_disconnect(unused.id.get())), EINVAL);
  EXPECT_EQ(next_completion(*unused.receives).status, IBV_WC_WR_FLUSH_ERR);

  End server(request());
  server.create_queue_pair();
  server.post_receive(8);
  EXPECT_EQ(rdma_disconnect(server.id.get()), 0);
  EXPECT_EQ(next_completion(*server.receives).status, IBV_WC_WR_FLUSH_ERR);
  must(rdma_reject(server.id.get(), nullptr, 0));
  EXPECT_EQ(next_event(*client.events).event, RDMA_CM_EVENT_REJECTED);
}

TEST_F(Connect, NoListenerIsARejectionThatFlushesReceives) {
  const TcpSocket reserved = TcpSocket::bound();
  End lonely("127.0.0.1", std::stoi(reserved.port()));
  lonely.create_queue_pair();
  lonely.post_receive(8, 5);
  must(rdma_connect(lonely.id.get(), nullptr));
  const CmEvent rejection = next_event(*lonely.events);
  EXPECT_EQ(rejection.event, RDMA_CM_EVENT_REJECTED);
  EXPECT_EQ(rejection.status, is_iwarp() ? -ECONNREFUSED : 8);
  EXPECT_EQ(next_completion(*lonely.receives).status, IBV_WC_WR_FLUSH_ERR);
}

TEST_F(Connect, DestroyingARequestsIdRejectsIt) {
  must(rdma_destroy_id(request().id));
  EXPECT_EQ(next_event(*client.events).event, RDMA_CM_EVENT_REJECTED);
}

TEST_F(Connect, DestroyingTheListenerRejectsUnreadRequests) {
  must(rdma_connect(client.id.get(), nullptr));
  ASSERT_TRUE(becomes_readable(listener.events->fd, kTimeoutMs));
  listener.id.reset();
  EXPECT_FALSE(becomes_readable(listener.events->fd, 0));
  EXPECT_EQ(next_event(*client.events).event, RDMA_CM_EVENT_REJECTED);
}

TEST_F(Connect, BadConnParamFailsAndTheCallCanBeRepeated) {
  rdma_conn_param param = conn_param();
  param.initiator_depth = 254;
  EXPECT_EQ(errno_of(rdma_connect(client.id.get(), &param)), EINVAL);
  End server = establish(client, listener);
  EXPECT_EQ(errno_of(rdma_connect(client.id.get(), nullptr)), EINVAL);
  expect_delivery(client, server);
}

TEST_F(Connect, CallsOutOfOrderAndBadAddressesSetErrno) {
  const Owned<rdma_cm_id> id = create_id(client.events.get());
  EXPECT_EQ(errno_of(rdma_resolve_route(id.get(), 0)), EINVAL);
  EXPECT_EQ(errno_of(rdma_connect(id.get(), nullptr)), EINVAL);
  EXPECT_EQ(errno_of(rdma_disconnect(id.get())), EINVAL);
  EXPECT_EQ(errno_of(rdma_bind_addr(id.get(), resolve("203.0.113.9", 0, RAI_PASSIVE)->ai_src_addr)),
            EADDRNOTAVAIL);
  const int bound = rdma_bind_addr(id.get(), rdma_get_local_addr(listener.id.get()));
  EXPECT_EQ(errno_of(bound != 0 ? bound : rdma_listen(id.get(), 1)), EADDRINUSE);
}

TEST_F(Connect, DestroyWaitsUntilEventsAreAcknowledged) {
  Owned<rdma_cm_id> id = create_id(client.events.get());
  must(rdma_resolve_addr(id.get(), nullptr, rdma_get_local_addr(listener.id.get()), 0));
  rdma_cm_event* event = nullptr;
  must(rdma_get_cm_event(client.events.get(), &event));
  std::atomic<bool> destroyed = false;
  const std::jthread destroyer([&] {
    id.reset();
    destroyed = true;
  });
  EXPECT_TRUE(stays_empty(*client.sends));  // Gives rdma_destroy_id time to return too early.
  EXPECT_FALSE(destroyed);
  must(rdma_ack_cm_event(event));
}

TEST_F(Connect, MigrationTakesUnreadEventsAlong) {
  const Owned<rdma_cm_id> id = create_id(client.events.get());
  must(rdma_resolve_addr(id.get(), nullptr, rdma_get_local_addr(listener.id.get()), 0));
  must(rdma_migrate_id(id.get(), listener.events.get()));
  EXPECT_FALSE(becomes_readable(client.events->fd, 0));
  EXPECT_EQ(await_event(*listener.events, RDMA_CM_EVENT_ADDR_RESOLVED).id, id.get());
}

TEST_F(Connect, NonBlockingChannelsSayTryAgain) {
  ibv_context* context = client.id->verbs;
  for (const int descriptor : {client.events->fd, client.completions->fd, context->async_fd})
    make_non_blocking(descriptor);
  rdma_cm_event* event = nullptr;
  ibv_cq* queue = nullptr;
  void* queue_context = nullptr;
  ibv_async_event other{};
  EXPECT_EQ(errno_of(rdma_get_cm_event(client.events.get(), &event)), EAGAIN);
  EXPECT_EQ(errno_of(ibv_get_cq_event(client.completions.get(), &queue, &queue_context)), EAGAIN);
  EXPECT_EQ(errno_of(ibv_get_async_event(context, &other)), EAGAIN);
  End server = establish(client, listener);
  expect_delivery(client, server);
}

TEST(Addresses, BothEndsAgreeInBothFamilies) {
  for (const char* host : {"127.0.0.1", "::1"}) {
    Pair pair(kDefaultSizes, host);
    EXPECT_NE(rdma_get_src_port(pair.client.id.get()), 0);
    EXPECT_EQ(rdma_get_src_port(pair.client.id.get()), rdma_get_dst_port(pair.server.id.get()));
    EXPECT_EQ(ntohs(rdma_get_dst_port(pair.client.id.get())), pair.listener.port());
    EXPECT_EQ(rdma_get_peer_addr(pair.server.id.get())->sa_family,
              host[0] == ':' ? AF_INET6 : AF_INET);
    expect_delivery(pair.client, pair.server);
  }
}

TEST(Addresses, WildcardListenerHasNoDeviceButItsRequestsHave) {
  const Listener listener("0.0.0.0");
  EXPECT_EQ(listener.id->verbs, nullptr);
  End client("127.0.0.1", listener.port());
  client.create_queue_pair();
  End server = establish(client, listener);
  EXPECT_EQ(server.id->verbs, client.id->verbs);
  expect_delivery(client, server);
}

// As in rdma-core's rdma_server and rdma_client.
TEST(Synchronous, EndpointsAndTheHelpersOfRdmaVerbs) {
  const auto create_endpoint = [](std::uint16_t port, int flags) {
    ibv_qp_init_attr attributes{.cap = {1, 1, 1, 1, 0}, .sq_sig_all = 1};
    rdma_cm_id* id = nullptr;
    must(rdma_create_ep(&id, resolve("127.0.0.1", port, flags).get(), nullptr, &attributes));
    return Owned<rdma_cm_id>(id);
  };
  const Owned<rdma_cm_id> listener = create_endpoint(0, RAI_PASSIVE);
  must(rdma_listen(listener.get(), 0));
  std::string received = ".....";
  std::jthread server([&] {
    rdma_cm_id* request = nullptr;
    must(rdma_get_request(listener.get(), &request));
    const Owned<rdma_cm_id> id(request);
    const Owned<ibv_mr> region(made(rdma_reg_msgs(request, received.data(), 5)));
    must(rdma_post_recv(request, nullptr, received.data(), 5, region.get()));
    must(rdma_accept(request, nullptr));
    ibv_wc entry{};
    EXPECT_EQ(rdma_get_recv_comp(request, &entry), 1);
    EXPECT_EQ(entry.byte_len, 5U);
  });
  const Owned<rdma_cm_id> client = create_endpoint(ntohs(rdma_get_src_port(listener.get())), 0);
  const Memory message(*client->pd, "hello", 0);
  must(rdma_connect(client.get(), nullptr));
  must(rdma_post_send(client.get(), nullptr, message.region->addr, 5, message.region.get(), 0));
  ibv_wc entry{};
  EXPECT_EQ(rdma_get_send_comp(client.get(), &entry), 1);
  server.join();
  EXPECT_EQ(received, "hello");
  EXPECT_EQ(rdma_disconnect(client.get()), 0);

  const TcpSocket reserved = TcpSocket::bound();
  EXPECT_EQ(errno_of(rdma_connect(create_endpoint(std::stoi(reserved.port()), 0).get(), nullptr)),
            ECONNREFUSED);
}

}  // namespace
}  // namespace ndverbs::test
