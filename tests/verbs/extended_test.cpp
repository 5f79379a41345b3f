// The ibv_wr_* calls and ibv_cq_ex.
#include <gtest/gtest.h>

#include <array>
#include <chrono>

#include "support/abilities.hpp"
#include "verbs/fixture/station.hpp"

namespace ndverbs::test {
namespace {

constexpr std::uint64_t kUsualOperations =
    IBV_QP_EX_WITH_SEND | IBV_QP_EX_WITH_RDMA_WRITE | IBV_QP_EX_WITH_RDMA_READ;
constexpr std::uint64_t kImmediateOperations =
    IBV_QP_EX_WITH_SEND_WITH_IMM | IBV_QP_EX_WITH_RDMA_WRITE_WITH_IMM;

// The client has the ibv_wr_* calls, and an ibv_cq_ex for its receives.
struct Extended : testing::Test {
  ibv_cq_ex* replace_receive_queue() {
    ibv_cq_init_attr_ex attributes{.cqe = 16, .wc_flags = IBV_WC_STANDARD_FLAGS};
    ibv_cq_ex* const created = made(ibv_create_cq_ex(client.id->verbs, &attributes));
    client.receives.reset(ibv_cq_ex_to_cq(created));
    return created;
  }

  ibv_qp_ex* create_queue_pair() {
    ibv_qp_init_attr_ex attributes{
        .send_cq = client.sends.get(),
        .recv_cq = client.receives.get(),
        .cap = {8, 8, 2, 1, 32},
        .qp_type = IBV_QPT_RC,
        .comp_mask = IBV_QP_INIT_ATTR_SEND_OPS_FLAGS,
        .send_ops_flags = kUsualOperations | (adapter_has(kImmediates) ? kImmediateOperations : 0)};
    must(rdma_create_qp_ex(client.id.get(), &attributes));
    cap = attributes.cap;
    return made(ibv_qp_to_qp_ex(client.id->qp));
  }

  void add_send(const std::string& contents, std::uint64_t number = 0) {
    qp->wr_id = number;
    qp->wr_flags = IBV_SEND_SIGNALED;
    ibv_wr_send(qp);
    const ibv_sge buffer = client.memory(contents).sge;
    ibv_wr_set_sge(qp, buffer.lkey, buffer.addr, buffer.length);
  }

  // Posts a batch of a good Send and whatever `add_more` adds.
  void expect_nothing_posted(int error, const std::function<void()>& add_more) {
    ibv_wr_start(qp);
    add_send("never sent");
    add_more();
    EXPECT_EQ(ibv_wr_complete(qp), error);
    expect_delivery(client, server);
  }

  void await_start() {
    const auto deadline = std::chrono::steady_clock::now() + std::chrono::milliseconds(kTimeoutMs);
    ibv_poll_cq_attr attributes{};
    while (ibv_start_poll(cq, &attributes) == ENOENT)
      must(std::chrono::steady_clock::now() < deadline ? 0 : ETIMEDOUT);
  }

  Listener listener;
  End client{listener.host, listener.port()};
  ibv_qp_cap cap{};
  ibv_cq_ex* cq = replace_receive_queue();
  ibv_qp_ex* qp = create_queue_pair();
  End server = establish(client, listener);
};

TEST_F(Extended, ABatchOfWriteReadAndSendKeepsEachIdAndFlag) {
  const Memory& remote = server.memory("......");
  const Memory& message = server.post_receive(6);
  const std::array<ibv_sge, 2> pieces{client.memory("ab").sge, client.memory("cdef").sge};
  const Memory& read = client.memory("------");
  std::string first = "in";
  std::string second = "line";
  const std::array<ibv_data_buf, 2> data{{{first.data(), 2}, {second.data(), 4}}};
  ibv_wr_start(qp);
  qp->wr_id = 1;
  qp->wr_flags = 0;
  ibv_wr_rdma_write(qp, remote.region->rkey, remote.sge.addr);
  ibv_wr_set_sge_list(qp, pieces.size(), pieces.data());
  qp->wr_id = 2;
  qp->wr_flags = IBV_SEND_SIGNALED;
  ibv_wr_rdma_read(qp, remote.region->rkey, remote.sge.addr);
  ibv_wr_set_sge(qp, read.sge.lkey, read.sge.addr, read.sge.length);
  qp->wr_id = 3;
  ibv_wr_send(qp);
  ibv_wr_set_inline_data_list(qp, data.size(), data.data());
  second[0] = '!';
  must(ibv_wr_complete(qp));
  for (const auto& expected : {std::tuple(2U, IBV_WC_RDMA_READ), std::tuple(3U, IBV_WC_SEND)}) {
    const ibv_wc entry = await_success(*client.sends);
    EXPECT_EQ(std::tuple(entry.wr_id, entry.opcode), expected);
  }
  await_success(*server.receives);
  EXPECT_EQ(std::tuple(read.bytes, message.bytes), std::tuple("abcdef", "inline"));
}

TEST_F(Extended, AnAbortedOrEmptyBatchPostsNothing) {
  ibv_wr_start(qp);
  add_send("never sent");
  ibv_wr_abort(qp);
  ibv_wr_start(qp);
  must(ibv_wr_complete(qp));
  expect_delivery(client, server);
}

TEST_F(Extended, AFailedBatchPostsNothing) {
  const Memory& local = client.memory(pattern(cap.max_inline_data + 1));
  void* const data = local.region->addr;
  expect_nothing_posted(EINVAL, [&] { ibv_wr_atomic_fetch_add(qp, 0, 0, 1); });
  expect_nothing_posted(EINVAL, [&] {
    ibv_wr_send(qp);
    ibv_wr_set_inline_data(qp, data, local.bytes.size());
  });
  expect_nothing_posted(EINVAL, [&] {
    const std::vector<ibv_sge> buffers(cap.max_send_sge + 1, local.sge);
    ibv_wr_send(qp);
    ibv_wr_set_sge_list(qp, buffers.size(), buffers.data());
  });
  expect_nothing_posted(ENOMEM, [&] {
    for (std::uint32_t count = 0; count < cap.max_send_wr; ++count) add_send("x");
  });
  expect_nothing_posted(EINVAL, [&] {
    const std::array<ibv_sge, 2> huge{{{local.sge.addr, UINT32_MAX, local.sge.lkey}, local.sge}};
    ibv_wr_send(qp);
    ibv_wr_set_sge_list(qp, huge.size(), huge.data());
  });
  expect_nothing_posted(EINVAL, [&] {
    ibv_wr_rdma_read(qp, 0, 0);
    ibv_wr_set_inline_data(qp, data, 1);
  });
  ibv_device_attr limits{};
  must(ibv_query_device(client.id->verbs, &limits));
  if (limits.max_sge_rd > 1) return;
  expect_nothing_posted(EINVAL, [&] {
    const std::array<ibv_sge, 2> buffers{local.sge, local.sge};
    ibv_wr_rdma_read(qp, 0, 0);
    ibv_wr_set_sge_list(qp, buffers.size(), buffers.data());
  });
}

TEST_F(Extended, APollGivesEachFieldAndEndsWithEnoent) {
  ibv_poll_cq_attr attributes{};
  EXPECT_EQ(ibv_start_poll(cq, &attributes), ENOENT);
  client.post_receive(8, 5);
  client.post_receive(8, 6);
  server.post_send("abc");
  await_start();
  EXPECT_EQ(std::tuple(cq->wr_id, cq->status, ibv_wc_read_opcode(cq), ibv_wc_read_byte_len(cq),
                       ibv_wc_read_qp_num(cq), ibv_wc_read_wc_flags(cq)),
            std::tuple(5U, IBV_WC_SUCCESS, IBV_WC_RECV, 3U, client.id->qp->qp_num, 0U));
  EXPECT_EQ(ibv_next_poll(cq), ENOENT);
  ibv_end_poll(cq);

  client.post_receive(8, 7);
  must(rdma_disconnect(server.id.get()));
  await_event(*client.events, RDMA_CM_EVENT_DISCONNECTED);
  await_start();
  EXPECT_EQ(std::tuple(cq->wr_id, cq->status), std::tuple(6U, IBV_WC_WR_FLUSH_ERR));
  ibv_end_poll(cq);
  EXPECT_EQ(next_completion(*client.receives).wr_id, 7U);
}

struct RoceExtended : Extended {};

TEST_F(RoceExtended, ImmediatesGoBothWays) {
  server.post_receive(0);
  server.post_receive(0);
  ibv_wr_start(qp);
  qp->wr_flags = 0;
  ibv_wr_send_imm(qp, htonl(1));
  ibv_wr_rdma_write_imm(qp, 0, 0, htonl(2));
  must(ibv_wr_complete(qp));
  EXPECT_EQ(await_success(*server.receives).imm_data, htonl(1));
  EXPECT_EQ(await_success(*server.receives).imm_data, htonl(2));
  for (const std::uint32_t value : {3U, 4U}) {
    client.post_receive(0);
    ibv_send_wr work = server.request(IBV_WR_SEND_WITH_IMM, "");
    work.imm_data = htonl(value);
    must(server.post(work));
    await_success(*server.sends);
  }
  await_start();
  EXPECT_EQ(ibv_wc_read_imm_data(cq), htonl(3));
  EXPECT_EQ(ibv_next_poll(cq), 0);
  EXPECT_EQ(ibv_wc_read_imm_data(cq), htonl(4));
  ibv_end_poll(cq);
}

TEST_F(RoceExtended, ABatchThatFindsTooLittleRoomCanBePostedAgain) {
  const auto post_batch = [&](std::uint64_t first, std::uint64_t end) {
    ibv_wr_start(qp);
    for (std::uint64_t number = first; number < end; ++number) add_send("x", number);
    return ibv_wr_complete(qp);
  };
  const std::uint64_t depth = cap.max_send_wr;
  for (std::uint64_t count = 0; count <= depth; ++count) server.post_receive(1);
  must(post_batch(0, depth - 1));
  EXPECT_EQ(post_batch(depth - 1, depth + 1), ENOMEM);
  await_success(*client.sends);
  must(post_batch(depth - 1, depth + 1));
  for (std::uint64_t number = 1; number <= depth; ++number)
    EXPECT_EQ(await_success(*client.sends).wr_id, number);
}

TEST(ExtendedCreation, SendOpsFlagsTellWhatTheAdapterHas) {
  Station station;
  EXPECT_EQ(ibv_qp_to_qp_ex(station.qp.get()), nullptr);
  const auto error_for = [&](std::uint64_t flags, ibv_qp_type type = IBV_QPT_RC) {
    return errno_of(station.create_extended(flags, type));
  };
  EXPECT_EQ(error_for(kUsualOperations), 0);
  EXPECT_EQ(error_for(kImmediateOperations), adapter_has(kImmediates) ? 0 : EOPNOTSUPP);
  EXPECT_EQ(error_for(IBV_QP_EX_WITH_ATOMIC_CMP_AND_SWP), adapter_has(kRoceWire) ? 0 : EOPNOTSUPP);
  EXPECT_EQ(error_for(IBV_QP_EX_WITH_BIND_MW), EOPNOTSUPP);
  EXPECT_EQ(error_for(std::uint64_t{1} << 63U), EOPNOTSUPP);
  EXPECT_EQ(error_for(IBV_QP_EX_WITH_RDMA_READ, IBV_QPT_UC), EOPNOTSUPP);
  EXPECT_EQ(error_for(IBV_QP_EX_WITH_RDMA_WRITE, IBV_QPT_UD), EOPNOTSUPP);
}

TEST(ExtendedCreation, TimeStampsAreRefused) {
  const Owned<ibv_context> context = open_loopback();
  ibv_cq_init_attr_ex attributes{.cqe = 1, .wc_flags = IBV_WC_EX_WITH_COMPLETION_TIMESTAMP};
  expect_unsupported({"IBV_WC_STANDARD_FLAGS"},
                     [&] { return errno_of(ibv_create_cq_ex(context.get(), &attributes)); });
}

}  // namespace
}  // namespace ndverbs::test
