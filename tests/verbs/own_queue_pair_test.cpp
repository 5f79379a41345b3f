// rdma_cm connects a queue pair that the program has made itself, and names only by its number.
#include <gtest/gtest.h>

#include "support/abilities.hpp"
#include "verbs/fixture/station.hpp"

namespace ndverbs::test {
namespace {

void step(const End& end, const Station& station, ibv_qp_state next) {
  ibv_qp_attr attributes{.qp_state = next};
  int mask = 0;
  must(rdma_init_qp_attr(end.id.get(), &attributes, &mask));
  must(ibv_modify_qp(station.qp.get(), &attributes, mask));
  EXPECT_EQ(station.state(), next);
}

rdma_conn_param naming(std::uint32_t qp_num) {
  rdma_conn_param params = conn_param();
  params.qp_num = qp_num;
  return params;
}

struct OwnQueuePair : testing::Test {
  OwnQueuePair() {
    caller.create_queue_pair();
    callee.create_queue_pair();
  }

  void connect() {
    step(*client, caller, IBV_QPS_INIT);
    rdma_conn_param params = naming(caller.qp->qp_num);
    must(rdma_connect(client->id.get(), &params));
    server.emplace(await_event(*listener.events, RDMA_CM_EVENT_CONNECT_REQUEST));
    for (const ibv_qp_state next : {IBV_QPS_INIT, IBV_QPS_RTR, IBV_QPS_RTS})
      step(*server, callee, next);
    params = naming(callee.qp->qp_num);
    must(rdma_accept(server->id.get(), &params));
    // As on Linux, iWARP has no CONNECT_RESPONSE. The Mellanox profiles claim RoCE.
    const bool is_iwarp = adapter_has(kIwarpWire) && adapter_has(kTrueTransport);
    await_event(*client->events,
                is_iwarp ? RDMA_CM_EVENT_ESTABLISHED : RDMA_CM_EVENT_CONNECT_RESPONSE);
    step(*client, caller, IBV_QPS_RTR);
    step(*client, caller, IBV_QPS_RTS);
    must(rdma_establish(client->id.get()));
    await_event(*server->events, RDMA_CM_EVENT_ESTABLISHED);
  }

  Listener listener;
  Station caller{*listener.id->verbs};
  Station callee{*listener.id->verbs};
  std::optional<End> client{std::in_place, listener.host, listener.port()};
  std::optional<End> server;
};

TEST_F(OwnQueuePair, CarriesDataAndEndsWithTheConnection) {
  connect();
  EXPECT_EQ(client->id->qp, nullptr);
  expect_delivery(caller, callee);
  expect_delivery(callee, caller);
  const Memory& source = callee.memory("read");
  must(caller.run(caller.request(IBV_WR_RDMA_READ, "....", 0, &source)).status);
  EXPECT_EQ(caller.memories.back().bytes, "read");
  callee.post_receive(1);
  must(rdma_disconnect(client->id.get()));
  await_event(*server->events, RDMA_CM_EVENT_DISCONNECTED);
  EXPECT_EQ(next_completion(*callee.receives).status, IBV_WC_WR_FLUSH_ERR);
  EXPECT_EQ(caller.state(), IBV_QPS_ERR);
}

TEST_F(OwnQueuePair, MayBeDestroyedBeforeItsId) {
  connect();
  caller.qp.reset();
  await_event(*server->events, RDMA_CM_EVENT_DISCONNECTED);
}

TEST_F(OwnQueuePair, ANumberMustBeOfAnUnconnectedQueuePair) {
  EXPECT_EQ(errno_of(rdma_establish(client->id.get())), EINVAL);
  connect();
  const std::uint32_t destroyed = Station().qp->qp_num;
  const End another(listener.host, listener.port());
  for (const std::uint32_t number : {0U, destroyed, caller.qp->qp_num}) {
    rdma_conn_param params = naming(number);
    EXPECT_EQ(errno_of(rdma_connect(another.id.get(), &params)), EINVAL) << number;
  }
  expect_delivery(caller, callee);
}

TEST_F(OwnQueuePair, AttributesNeedADeviceAndOneOfThreeStates) {
  ibv_qp_attr attributes{.qp_state = IBV_QPS_INIT};
  int mask = 0;
  EXPECT_EQ(errno_of(rdma_init_qp_attr(create_id(nullptr).get(), &attributes, &mask)), EINVAL);
  attributes.qp_state = IBV_QPS_ERR;
  EXPECT_EQ(errno_of(rdma_init_qp_attr(client->id.get(), &attributes, &mask)), EINVAL);
}

struct RoceOwnQueuePair : OwnQueuePair {};

TEST_F(RoceOwnQueuePair, AfterResetItConnectsAgainEitherWay) {
  const auto reset = [&] {
    client.emplace(listener.host, listener.port());
    server.reset();
    must(caller.modify(IBV_QPS_RESET, IBV_QP_STATE));
    must(callee.modify(IBV_QPS_RESET, IBV_QP_STATE));
  };
  for (const bool by_hand : {false, true, false, false}) {
    by_hand ? connect_by_hand(caller, callee) : connect();
    expect_delivery(caller, callee);
    expect_delivery(callee, caller);
    reset();
  }
}

}  // namespace
}  // namespace ndverbs::test
