// rdma_resolve_addr for a host that does not answer ARP. Each case has a process of its own.
#include <gtest/gtest.h>

#include <chrono>

#include "support/child.hpp"
#include "support/linux/private_network.hpp"
#include "support/tcp.hpp"
#include "verbs/fixture/endpoint.hpp"

namespace ndverbs::test {
namespace {

struct AbsentHostCall {
  AbsentHostCall() { network.add_empty_link(); }

  void resolve_within(int timeout_ms, const char* host = PrivateNetwork::kAbsentHost) const {
    must(rdma_resolve_addr(id.get(), nullptr, resolve(host, 7471)->ai_dst_addr, timeout_ms));
  }

  PrivateNetwork network;
  Owned<rdma_event_channel> events{made(rdma_create_event_channel())};
  Owned<rdma_cm_id> id = create_id(events.get());
};

TEST(AbsentHost, IsAnAddressErrorAtTheProgramsTimeoutAndAnotherCanBeTried) {
  if (delegated_to_child({})) return;
  const AbsentHostCall call;
  const auto start = std::chrono::steady_clock::now();
  call.resolve_within(100);
  const CmEvent failure = next_event(*call.events);
  EXPECT_EQ(failure.event, RDMA_CM_EVENT_ADDR_ERROR);
  EXPECT_EQ(failure.status, -ETIMEDOUT);
  EXPECT_GE(std::chrono::steady_clock::now() - start, std::chrono::milliseconds(100));

  call.resolve_within(100, "127.0.0.1");
  await_event(*call.events, RDMA_CM_EVENT_ADDR_RESOLVED);
  EXPECT_EQ(call.id->pd->context, call.id->verbs);
}

TEST(AbsentHost, IsResolvedOnceItAnswers) {
  if (delegated_to_child({})) return;
  const AbsentHostCall call;
  call.resolve_within(10 * kTimeoutMs);
  EXPECT_FALSE(becomes_readable(call.events->fd, kQuietMs));
  EXPECT_EQ(errno_of(rdma_resolve_route(call.id.get(), 0)), EINVAL);
  call.network.ip("neighbour replace 192.0.2.77 lladdr 02:00:00:00:00:77 dev ours");
  await_event(*call.events, RDMA_CM_EVENT_ADDR_RESOLVED);
  EXPECT_EQ(rdma_resolve_route(call.id.get(), 0), 0);
}

TEST(AbsentHost, IsLookedForOnTheLinkOfTheSourceAddress) {
  if (delegated_to_child({})) return;
  const AbsentHostCall call;
  for (const char* step : {"link add second up type veth peer name far", "link set far up",
                           "address add 192.0.2.3/24 dev second", "rule add from 192.0.2.3 table 5",
                           "route add 192.0.2.0/24 dev second table 5",
                           "neighbour add 192.0.2.77 lladdr 02:00:00:00:00:77 dev ours"}) {
    call.network.ip(step);
  }
  must(rdma_resolve_addr(call.id.get(), resolve("192.0.2.3", 0)->ai_dst_addr,
                         resolve(PrivateNetwork::kAbsentHost, 7471)->ai_dst_addr, 100));
  EXPECT_EQ(next_event(*call.events).event, RDMA_CM_EVENT_ADDR_ERROR);
}

TEST(AbsentHost, BehindARouterIsNotWaitedForAndAWaitEndsWithItsId) {
  if (delegated_to_child({})) return;
  AbsentHostCall call;
  call.resolve_within(10 * kTimeoutMs);
  call.id = create_id(call.events.get());
  call.network.ip("route add 192.0.2.77/32 via 192.0.2.254");
  call.resolve_within(10 * kTimeoutMs);
  EXPECT_EQ(await_event(*call.events, RDMA_CM_EVENT_ADDR_RESOLVED).id, call.id.get());
}

}  // namespace
}  // namespace ndverbs::test
