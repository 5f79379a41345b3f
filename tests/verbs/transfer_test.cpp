#include <gtest/gtest.h>

#include <array>

#include "verbs/fixture/endpoint.hpp"

namespace ndverbs::test {
namespace {

struct Transfer : testing::Test, Pair {};

TEST_F(Transfer, SendsOfEverySizeInBothDirections) {
  for (const std::size_t size : {0U, 1U, 4097U, 1U << 20U}) {
    expect_delivery(client, server, size);
    expect_delivery(server, client, size);
  }
}

TEST_F(Transfer, AcceptorMaySendFirst) { expect_delivery(server, client); }

TEST_F(Transfer, ChainOfWriteReadAndFencedSendWithOneSignal) {
  const Memory& target = server.memory(std::string(70'000, '.'));
  server.post_receive(4);
  std::array<ibv_send_wr, 3> chain{
      client.request(IBV_WR_RDMA_WRITE, pattern(70'000), 1, &target),
      client.request(IBV_WR_RDMA_READ, std::string(70'000, '.'), 2, &target),
      client.request(IBV_WR_SEND, "done", 3)};
  chain[0].next = &chain[1];
  chain[1].next = &chain[2];
  chain[0].send_flags = chain[1].send_flags = 0;
  chain[2].send_flags |= IBV_SEND_FENCE;
  must(client.post(chain[0]));
  await_success(*server.receives);
  EXPECT_TRUE(target.bytes == pattern(70'000));
  EXPECT_EQ(await_success(*client.sends).wr_id, 3U);
  EXPECT_TRUE(client.memories[1].bytes == pattern(70'000));
  EXPECT_TRUE(stays_empty(*client.sends));
}

TEST_F(Transfer, VectorReadAndWriteCompleteOnceEach) {
  const Memory& remote = server.memory("abcdef");
  ibv_device_attr limits{};
  must(ibv_query_device(client.id->verbs, &limits));
  std::array<ibv_sge, 3> pieces{client.memory(".").sge, client.memory("...").sge,
                                client.memory("..").sge};
  for (const auto& [opcode, reported] :
       {std::pair{IBV_WR_RDMA_READ, IBV_WC_RDMA_READ}, {IBV_WR_RDMA_WRITE, IBV_WC_RDMA_WRITE}}) {
    ibv_send_wr work = client.request(opcode, "", UINT64_MAX, &remote);
    work.sg_list = pieces.data();
    work.num_sge = 3;
    if (opcode == IBV_WR_RDMA_READ && limits.max_sge_rd < 3) {
      EXPECT_EQ(client.post(work), EINVAL);
      continue;
    }
    must(client.post(work));
    const ibv_wc entry = await_success(*client.sends);
    EXPECT_EQ(entry.opcode, reported);
    EXPECT_EQ(entry.wr_id, UINT64_MAX);
    EXPECT_TRUE(stays_empty(*client.sends));
  }
  expect_delivery(client, server);
  EXPECT_EQ(remote.bytes,
            client.memories[0].bytes + client.memories[1].bytes + client.memories[2].bytes);
}

TEST_F(Transfer, UnsignalledWorkFreesItsEntriesWithALaterSignal) {
  const Memory& target = server.memory(".");
  ibv_send_wr work = client.request(IBV_WR_RDMA_WRITE, "x", 0, &target);
  for (work.wr_id = 1; work.wr_id <= 160; ++work.wr_id) {
    work.send_flags = work.wr_id % 16 == 0 ? IBV_SEND_SIGNALED : 0;
    must(client.post(work));
    if (work.send_flags != 0) {
      ASSERT_EQ(await_success(*client.sends).wr_id, work.wr_id);
    }
  }
}

TEST_F(Transfer, ChainStopsAtTheRequestThatDoesNotFit) {
  std::array<ibv_recv_wr, 18> receives{};
  std::array<ibv_send_wr, 18> sends{};
  for (std::size_t index = 0; index < sends.size(); ++index) {
    const bool is_last = index + 1 == sends.size();
    receives[index] = {index, is_last ? nullptr : &receives[index + 1]};
    sends[index] = {
        index, is_last ? nullptr : &sends[index + 1], nullptr, 0, IBV_WR_SEND, IBV_SEND_SIGNALED};
  }
  ibv_recv_wr* bad_receive = nullptr;
  ibv_send_wr* bad_send = nullptr;
  EXPECT_EQ(ibv_post_recv(server.id->qp, receives.data(), &bad_receive), ENOMEM);
  EXPECT_EQ(bad_receive, &receives[16]);
  EXPECT_EQ(ibv_post_send(client.id->qp, sends.data(), &bad_send), ENOMEM);
  EXPECT_EQ(bad_send, &sends[16]);
  std::array<ibv_wc, 20> entries{};
  for (int taken = 0; taken < 16;)
    taken += ibv_poll_cq(server.receives.get(), 20 - taken, &entries[taken]);
  EXPECT_EQ(entries[15].wr_id, 15U);
  EXPECT_TRUE(stays_empty(*server.receives));
}

TEST_F(Transfer, BadCountOfBuffersFails) {
  std::array<ibv_sge, 100> pieces{};
  pieces.fill(client.memory("x").sge);
  for (End* end : {&server, &client}) {  // The server's sends may be deferred.
    for (const ibv_wr_opcode opcode : {IBV_WR_SEND, IBV_WR_RDMA_READ}) {
      for (const int count : {-1, 100})
        EXPECT_EQ(end->post({0, nullptr, pieces.data(), count, opcode}), EINVAL)
            << opcode << " " << count;
    }
  }
  expect_delivery(client, server);
}

TEST(Inline, NeedsNoKeyAndIsCopied) {
  Pair pair({4, 4, 1, 1, 128});
  for (const auto& [from, to] :
       {std::pair{&pair.server, &pair.client}, {&pair.client, &pair.server}}) {
    const Memory& target = to->post_receive(128);
    std::string bytes = pattern(129);
    ibv_sge piece{reinterpret_cast<std::uintptr_t>(bytes.data()), 129, 0};
    const ibv_send_wr work{0, nullptr, &piece, 1, IBV_WR_SEND, IBV_SEND_INLINE};
    EXPECT_EQ(from->post(work), EINVAL);
    piece.length = 128;
    must(from->post(work));
    bytes.assign(129, '\0');
    await_success(*to->receives);
    EXPECT_EQ(target.bytes, pattern(128));
  }
}

TEST(Inline, IsGrantedThoughNotAskedFor) {
  Pair pair({4, 4, 1, 1, 0});
  const Memory& target = pair.server.post_receive(80);
  ibv_send_wr work = pair.client.request(IBV_WR_SEND, pattern(80));
  work.send_flags |= IBV_SEND_INLINE;
  must(pair.client.post(work));
  await_success(*pair.server.receives);
  EXPECT_EQ(target.bytes, pattern(80));
}

ibv_qp_state state_of(const End& end) {
  ibv_qp_attr attributes{};
  ibv_qp_init_attr initial{};
  must(ibv_query_qp(end.id->qp, &attributes, IBV_QP_STATE, &initial));
  return attributes.qp_state;
}

void expect_flushed(ibv_cq& queue, std::uint64_t number) {
  const ibv_wc entry = next_completion(queue);
  EXPECT_EQ(std::pair(entry.status, entry.wr_id), std::pair(IBV_WC_WR_FLUSH_ERR, number));
}

TEST_F(Transfer, DisconnectTellsBothEndsAndFlushes) {
  client.post_receive(8, 1);
  server.post_receive(8, 2);
  EXPECT_EQ(state_of(client), IBV_QPS_RTS);
  must(rdma_disconnect(client.id.get()));
  await_event(*server.events, RDMA_CM_EVENT_DISCONNECTED);
  must(rdma_disconnect(server.id.get()));
  await_event(*client.events, RDMA_CM_EVENT_DISCONNECTED);
  expect_flushed(*client.receives, 1);
  expect_flushed(*server.receives, 2);
  EXPECT_EQ(state_of(client), IBV_QPS_ERR);
}

TEST_F(Transfer, ErrorStateDrainsBothQueuesInOrder) {
  const Memory& remote = client.memory("x");
  server.post_receive(8, 1);
  ibv_qp_attr change{.qp_state = IBV_QPS_ERR};
  must(ibv_modify_qp(server.id->qp, &change, IBV_QP_STATE));
  server.post_receive(8, 2);
  server.post_send("marker", 3);
  must(server.post(server.request(IBV_WR_RDMA_READ, ".", 4, &remote)));
  expect_flushed(*server.receives, 1);
  expect_flushed(*server.receives, 2);
  expect_flushed(*server.sends, 3);
  expect_flushed(*server.sends, 4);
}

TEST_F(Transfer, DestroyedQueuePairLeavesNoCompletion) {
  server.post_receive(8);
  rdma_destroy_qp(server.id.get());
  EXPECT_TRUE(stays_empty(*server.receives));
  await_event(*client.events, RDMA_CM_EVENT_DISCONNECTED);
}

TEST_F(Transfer, MessageLongerThanItsReceiveIsALengthError) {
  server.post_receive(8, 1);
  server.post_receive(8, 2);
  client.post_send("more than eight");
  const ibv_wc entry = next_completion(*server.receives);
  EXPECT_EQ(std::tuple(entry.status, entry.wr_id, entry.qp_num),
            std::tuple(IBV_WC_LOC_LEN_ERR, 1U, server.id->qp->qp_num));
  expect_flushed(*server.receives, 2);
  await_event(*server.events, RDMA_CM_EVENT_DISCONNECTED);
}

TEST_F(Transfer, UnsignalledReadWithoutTheRightIsAnAccessError) {
  ibv_send_wr work = client.request(IBV_WR_RDMA_READ, "......", 7,
                                    &server.memory("secret", IBV_ACCESS_LOCAL_WRITE));
  work.send_flags = 0;
  must(client.post(work));
  const ibv_wc entry = next_completion(*client.sends);
  EXPECT_EQ(std::pair(entry.status, entry.wr_id),
            std::pair(IBV_WC_REM_ACCESS_ERR, std::uint64_t{7}));
  EXPECT_EQ(client.memories[0].bytes, "......");
}

TEST(Roce, ImmediatesArriveInNetworkOrder) {
  Pair pair;
  const Memory& target = pair.server.memory("...");
  for (const auto& [opcode, reported] : {std::pair{IBV_WR_SEND_WITH_IMM, IBV_WC_RECV},
                                         {IBV_WR_RDMA_WRITE_WITH_IMM, IBV_WC_RECV_RDMA_WITH_IMM}}) {
    pair.server.post_receive(3);
    ibv_send_wr work = pair.client.request(opcode, "abc", 0, &target);
    work.imm_data = htonl(0x01020304);
    must(pair.client.post(work));
    const ibv_wc entry = await_success(*pair.server.receives);
    EXPECT_EQ(std::tuple(entry.opcode, entry.wc_flags, ntohl(entry.imm_data), entry.byte_len),
              std::tuple(reported, IBV_WC_WITH_IMM, 0x01020304U, 3U));
  }
  EXPECT_EQ(target.bytes, "abc");
}

}  // namespace
}  // namespace ndverbs::test
