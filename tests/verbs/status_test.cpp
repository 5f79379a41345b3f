// Options, and the events of connections that do not get through.
#include <gtest/gtest.h>

#include <rdma/rdma_verbs.h>

#include "support/card.hpp"
#include "support/child.hpp"
#include "support/profile_faults.hpp"
#include "support/tcp.hpp"
#include "verbs/fixture/endpoint.hpp"

namespace ndverbs::test {
namespace {

std::pair<rdma_cm_event_type, int> next_status(rdma_event_channel& channel) {
  const CmEvent event = next_event(channel);
  return {event.event, event.status};
}

void start_connect(End& end) {
  end.create_queue_pair();
  must(rdma_connect(end.id.get(), nullptr));
}

TEST(Options, AfOnlyKeepsIpv4OutOfAnIpv6Wildcard) {
  for (int only : {0, 1}) {
    const Owned<rdma_event_channel> events(made(rdma_create_event_channel()));
    const auto id = create_id(events.get());
    must(rdma_set_option(id.get(), RDMA_OPTION_ID, RDMA_OPTION_ID_AFONLY, &only, sizeof only));
    must(rdma_bind_addr(id.get(), resolve("::", 0, RAI_PASSIVE)->ai_src_addr));
    must(rdma_listen(id.get(), 1));
    End client("127.0.0.1", ntohs(rdma_get_src_port(id.get())));
    start_connect(client);
    if (only == 0) must(rdma_destroy_id(await_event(*events, RDMA_CM_EVENT_CONNECT_REQUEST).id));
    EXPECT_EQ(next_event(*client.events).event, RDMA_CM_EVENT_REJECTED);
    EXPECT_FALSE(becomes_readable(events->fd, 0));
  }
}

TEST(Options, AreCheckedForTheirNameAndSize) {
  const auto id = create_id(nullptr);
  int value = 1;
  const auto set = [&](int level, int name, std::size_t size) {
    return errno_of(rdma_set_option(id.get(), level, name, &value, size));
  };
  EXPECT_EQ(set(RDMA_OPTION_ID, RDMA_OPTION_ID_TOS, 1), 0);
  EXPECT_EQ(set(RDMA_OPTION_ID, RDMA_OPTION_ID_REUSEADDR, sizeof value), 0);
  EXPECT_EQ(set(RDMA_OPTION_ID, RDMA_OPTION_ID_ACK_TIMEOUT, sizeof value), EINVAL);
  value = 32;
  EXPECT_EQ(set(RDMA_OPTION_ID, RDMA_OPTION_ID_ACK_TIMEOUT, 1), EINVAL);
  EXPECT_EQ(set(RDMA_OPTION_IB, RDMA_OPTION_IB_PATH, sizeof value), ENOSYS);
}

TEST(Ids, UseTheListedContextsAndTakeAnExtendedRequestForAQueuePair) {
  const Listener listener;
  End client(listener.host, listener.port());
  int count = 0;
  ibv_context** contexts = made(rdma_get_devices(&count));
  EXPECT_EQ(std::count(contexts, contexts + count, client.id->verbs), 1);
  rdma_free_devices(contexts);

  ibv_qp_init_attr_ex attributes{.send_cq = client.sends.get(),
                                 .recv_cq = client.receives.get(),
                                 .cap = kDefaultSizes,
                                 .qp_type = IBV_QPT_RC};
  must(rdma_create_qp_ex(client.id.get(), &attributes));
  End server = establish(client, listener);
  EXPECT_EQ(rdma_notify(server.id.get(), IBV_EVENT_COMM_EST), 0);
  expect_delivery(client, server);
}

// The test's network has only loopback.
TEST(Statuses, NoRouteIsAnAddressError) {
  const Owned<rdma_event_channel> events(made(rdma_create_event_channel()));
  const auto id = create_id(events.get());
  must(rdma_resolve_addr(id.get(), nullptr, resolve("192.0.2.9", 7)->ai_dst_addr, kTimeoutMs));
  const auto [event, status] = next_status(*events);
  EXPECT_EQ(event, RDMA_CM_EVENT_ADDR_ERROR);
  EXPECT_LT(status, 0);
}

TEST(Statuses, SilentPeerIsUnreachable) {
  Environment environment = on_card("plain");
  environment.emplace_back("NDVERBS_SOFT_TIMEOUT_MS", "100");
  if (delegated_to_child(environment)) return;
  const TcpSocket silent = TcpSocket::listening();
  End client("127.0.0.1", std::stoi(silent.port()));
  start_connect(client);
  EXPECT_EQ(next_status(*client.events), std::pair(RDMA_CM_EVENT_UNREACHABLE, -ETIMEDOUT));
}

TEST(Statuses, DriversFailureIsAConnectError) {
  if (delegated_to_child(on_card("plain"))) return;
  End client("127.0.0.1", 7);
  client.create_queue_pair();
  const ProfileFault fault(1, false);
  must(rdma_connect(client.id.get(), nullptr));
  EXPECT_EQ(next_status(*client.events), std::pair(RDMA_CM_EVENT_CONNECT_ERROR, -ENOMEM));
}

TEST(Statuses, RemovedAdapterReachesConnectionsListenersAndTheContext) {
  if (delegated_to_child(on_card("plain"))) return;
  Pair pair;
  rdma_cm_id* blocking = nullptr;
  must(rdma_create_ep(&blocking, resolve("127.0.0.1", 0, RAI_PASSIVE).get(), nullptr, nullptr));
  const Owned<rdma_cm_id> owner(blocking);
  must(rdma_listen(blocking, 1));
  pair.client.post_receive(8);

  const ProfileFault fault(ProfileFault::kAtOnce, true);
  EXPECT_EQ(next_completion(*pair.client.receives).status, IBV_WC_FATAL_ERR);
  for (const auto* events : {&pair.client.events, &pair.server.events, &pair.listener.events}) {
    await_event(**events, RDMA_CM_EVENT_DEVICE_REMOVAL);
  }
  rdma_cm_id* request = nullptr;
  EXPECT_EQ(errno_of(rdma_get_request(blocking, &request)), ENODEV);
  ibv_async_event event{};
  must(ibv_get_async_event(pair.client.id->verbs, &event));
  EXPECT_EQ(event.event_type, IBV_EVENT_DEVICE_FATAL);
  ibv_ack_async_event(&event);
  EXPECT_FALSE(becomes_readable(pair.client.id->verbs->async_fd, 0));
}

}  // namespace
}  // namespace ndverbs::test
