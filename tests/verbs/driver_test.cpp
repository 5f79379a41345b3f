// Requests and sequences that some cards' drivers mishandle. Each case has a profile with the
// fault.
#include <gtest/gtest.h>

#include <array>

#include "support/card.hpp"
#include "support/child.hpp"
#include "support/log.hpp"
#include "support/tcp.hpp"
#include "verbs/fixture/endpoint.hpp"

namespace ndverbs::test {
namespace {

std::pair<ibv_wc_status, std::uint64_t> next_outcome(ibv_cq& queue) {
  const ibv_wc entry = next_completion(queue);
  return {entry.status, entry.wr_id};
}

std::pair<ibv_wc_status, std::uint64_t> flushed(std::uint64_t number) {
  return {IBV_WC_WR_FLUSH_ERR, number};
}

// Returns an SGE list of one empty buffer, or of five bytes between two empty buffers.
std::vector<ibv_sge> list_with_empties(End& end, bool has_bytes) {
  if (!has_bytes) return {ibv_sge{}};
  return {ibv_sge{}, end.memory("hello").sge, ibv_sge{}};
}

// The first send of a connection takes another path than the rest, so there are several.
void expect_messages_with_empties(End& from, End& to,
                                  const std::function<int(ibv_recv_wr*)>& post) {
  for (const bool has_bytes : {false, false, true}) {
    std::vector<ibv_sge> sinks = list_with_empties(to, has_bytes);
    std::vector<ibv_sge> sources = list_with_empties(from, has_bytes);
    const int count = static_cast<int>(sinks.size());
    ibv_recv_wr receive{0, nullptr, sinks.data(), count};
    must(post(&receive));
    must(from.post({0, nullptr, sources.data(), count, IBV_WR_SEND, IBV_SEND_SIGNALED}));
    await_success(*from.sends);
    EXPECT_EQ(await_success(*to.receives).byte_len, has_bytes ? 5U : 0U);
  }
}

TEST(EmptyBuffers, AreHarmlessInEveryKindOfRequest) {
  Pair pair;
  expect_messages_with_empties(pair.client, pair.server, [&](ibv_recv_wr* work) {
    ibv_recv_wr* bad = nullptr;
    return ibv_post_recv(pair.server.id->qp, work, &bad);
  });
  const Memory& remote = pair.server.memory(".....");
  for (const ibv_wr_opcode opcode : {IBV_WR_RDMA_WRITE, IBV_WR_RDMA_READ}) {
    for (const bool has_bytes : {false, true}) {
      std::vector<ibv_sge> list = list_with_empties(pair.client, has_bytes);
      ibv_send_wr work = pair.client.request(opcode, "", 0, &remote);
      work.sg_list = list.data();
      work.num_sge = static_cast<int>(list.size());
      must(pair.client.post(work));
      await_success(*pair.client.sends);
    }
  }
  EXPECT_EQ(remote.bytes, "hello");
}

TEST(EmptyBuffers, AreHarmlessInASharedQueue) {
  const Listener listener;
  End client(listener.host, listener.port());
  client.create_queue_pair();
  ibv_srq_init_attr attributes{.attr = {4, 3}};
  const Owned<ibv_srq> shared(made(ibv_create_srq(client.id->pd, &attributes)));
  End server = establish(client, listener, kDefaultSizes, shared.get());
  expect_messages_with_empties(client, server, [&](ibv_recv_wr* work) {
    ibv_recv_wr* bad = nullptr;
    return ibv_post_srq_recv(shared.get(), work, &bad);
  });
}

// The Read cannot finish, since it waits behind a Send that has no receive.
void expect_marker_behind_a_flushed_read() {
  Pair pair;
  End& client = pair.client;
  client.post_send("unwanted");
  await_success(*client.sends);
  must(client.post(client.request(IBV_WR_RDMA_READ, ".", 1, &pair.server.memory("x"))));
  const ibv_send_wr marker = client.request(IBV_WR_SEND, "marker", 2);
  must(rdma_disconnect(client.id.get()));
  must(client.post(marker));
  EXPECT_EQ(next_outcome(*client.sends), flushed(1));
  EXPECT_EQ(next_outcome(*client.sends), flushed(2));
  EXPECT_TRUE(stays_empty(*client.sends));
}

TEST(OwnCard, ThatFlushesLateStillGivesADrainMarkerLast) {
  if (!delegated_to_child(on_card("strict"))) expect_marker_behind_a_flushed_read();
}

TEST(OwnCard, WhoseDisconnectStallsIsFlushedInTheEndWithADrainMarkerLast) {
  if (!delegated_to_child(on_card("stalled-disconnect"))) expect_marker_behind_a_flushed_read();
}

TEST(OwnCard, ReportsItsOwnDisconnectOnlyWhenThatIsOver) {
  if (delegated_to_child(on_card("stalled-disconnect"))) return;
  const Pair pair;
  const Log log([&] {
    must(rdma_disconnect(pair.client.id.get()));
    await_event(*pair.client.events, RDMA_CM_EVENT_DISCONNECTED);
  });
  EXPECT_TRUE(log.has_line({"Disconnect was cancelled"}));
}

TEST(OwnCard, WhoseDisconnectStallsHasReleasedTheBuffersWhenACloseReturns) {
  if (delegated_to_child(on_card("stalled-disconnect"))) return;
  Pair pair;
  pair.client.post_receive(8);
  const Log log([&] {
    must(rdma_disconnect(pair.client.id.get()));
    rdma_destroy_qp(pair.client.id.get());
    pair.client.sends.reset();
  });
  EXPECT_TRUE(log.has_line({"Disconnect was cancelled"}));
  EXPECT_TRUE(becomes_readable(pair.client.events->fd, 0));
  await_event(*pair.server.events, RDMA_CM_EVENT_DISCONNECTED);
  EXPECT_TRUE(stays_empty(*pair.client.receives));
}

// The connecting end is in this process, and gets no further unless the dispatcher can run.
TEST(OwnCard, WhoseAcceptBlocksHoldsUpNoOtherConnection) {
  if (delegated_to_child(on_card("blocking-accept"))) return;
  Pair pair;
  expect_delivery(pair.client, pair.server);
}

TEST(OwnCard, IsNotAskedToSecureMemory) {
  if (delegated_to_child(on_card("awe-memory"))) return;
  Pair pair;
  expect_delivery(pair.client, pair.server);
}

TEST(OwnCard, WithoutImmediatesWarnsOnlyOfAZeroLengthReceive) {
  if (delegated_to_child(on_card("connectx5"))) return;
  std::optional<Pair> pair;
  const Log healthy([&] {
    pair.emplace();
    expect_delivery(pair->client, pair->server);
  });
  EXPECT_FALSE(healthy.has_line({"immediate data"}));
  const Log suspect([&] {
    for (int count = 0; count < 2; ++count) pair->server.post_receive(0);
  });
  EXPECT_EQ(suspect.lines_with({"cannot deliver immediate data"}).size(), 1U);
}

TEST(ReadDepth, Is16UnlessNamedAndAnAcceptGrantsWhatWasAskedFor) {
  const Listener listener;
  ibv_device_attr limits{};
  must(ibv_query_device(listener.id->verbs, &limits));
  const auto max =
      static_cast<std::uint8_t>(std::min(limits.max_qp_rd_atom, limits.max_qp_init_rd_atom));
  rdma_conn_param open{.responder_resources = RDMA_MAX_RESP_RES,
                       .initiator_depth = RDMA_MAX_INIT_DEPTH};
  rdma_conn_param named{.responder_resources = max, .initiator_depth = max};
  for (rdma_conn_param* asked : std::array<rdma_conn_param*, 3>{nullptr, &open, &named}) {
    End client(listener.host, listener.port());
    client.create_queue_pair();
    must(rdma_connect(client.id.get(), asked));
    const CmEvent request = await_event(*listener.events, RDMA_CM_EVENT_CONNECT_REQUEST);
    End server(request);
    server.create_queue_pair();
    must(rdma_accept(server.id.get(), asked == nullptr ? nullptr : &open));
    for (const CmEvent& event : {request, await_event(*client.events, RDMA_CM_EVENT_ESTABLISHED)}) {
      EXPECT_EQ(event.param.conn.responder_resources, asked == &named ? max : 16);
      EXPECT_EQ(event.param.conn.initiator_depth, asked == &named ? max : 16);
    }
  }
}

}  // namespace
}  // namespace ndverbs::test
