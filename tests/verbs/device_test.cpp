#include <gtest/gtest.h>

#include <array>
#include <set>

#include "support/abilities.hpp"
#include "verbs/fixture/station.hpp"

namespace ndverbs::test {
namespace {

struct Device : testing::Test {
  Owned<ibv_context> context = open_loopback();
  Owned<ibv_pd> pd{made(ibv_alloc_pd(context.get()))};
  Owned<ibv_cq> queue{made(ibv_create_cq(context.get(), 4, nullptr, nullptr, 0))};
  ibv_qp_init_attr attributes{nullptr, queue.get(),   queue.get(),
                              nullptr, kDefaultSizes, IBV_QPT_RC};
};

TEST_F(Device, DescribesItsPortAndAddresses) {
  ibv_port_attr port{};
  must(ibv_query_port(context.get(), 1, &port));
  EXPECT_EQ(port.state, IBV_PORT_ACTIVE);
  EXPECT_EQ(port.link_layer, IBV_LINK_LAYER_ETHERNET);
  EXPECT_GE(port.active_mtu, IBV_MTU_1024);
  ibv_gid gid{};
  must(ibv_query_gid(context.get(), 1, 0, &gid));
  EXPECT_EQ(std::string(gid.raw + 10, gid.raw + 16), std::string("\xff\xff\x7f\0\0\1", 6));
  EXPECT_EQ(errno_of(ibv_query_gid(context.get(), 1, port.gid_tbl_len, &gid)), EINVAL);
  EXPECT_EQ(ibv_query_port(context.get(), 2, &port), EINVAL);
}

TEST_F(Device, GrantsEachLimitThatItReportsAndNoMore) {
  ibv_device_attr limits{};
  must(ibv_query_device(context.get(), &limits));
  EXPECT_EQ(limits.atomic_cap, limits.max_ah != 0 ? IBV_ATOMIC_HCA : IBV_ATOMIC_NONE);
  EXPECT_EQ(limits.node_guid, ibv_get_device_guid(context->device));
  const auto depth = static_cast<std::uint32_t>(limits.max_qp_wr);
  const auto entries = static_cast<std::uint32_t>(limits.max_sge);
  for (const ibv_qp_cap& sizes :
       {ibv_qp_cap{depth, depth, 1, 1, 0}, {1, 1, entries, entries, 0}, {}}) {
    attributes.cap = sizes;
    must(ibv_destroy_qp(made(ibv_create_qp(pd.get(), &attributes))));
    EXPECT_GE(attributes.cap.max_send_wr, sizes.max_send_wr);
  }
  attributes.cap = {1, 1, entries + 1, 1, 0};
  EXPECT_EQ(errno_of(ibv_create_qp(pd.get(), &attributes)), EINVAL);
  EXPECT_EQ(errno_of(ibv_create_cq(context.get(), limits.max_cqe + 1, nullptr, nullptr, 0)),
            EINVAL);
}

// A destroyed queue pair's completions may still be in a queue.
TEST_F(Device, QueuePairNumbersAreNotReusedInAnyContext) {
  std::set<std::uint32_t> numbers;
  for (int round = 0; round < 20; ++round) {
    ibv_qp* pair = made(ibv_create_qp(pd.get(), &attributes));
    End other("127.0.0.1", 1);
    other.create_queue_pair();
    numbers.insert({pair->qp_num, other.id->qp->qp_num});
    must(ibv_destroy_qp(pair));
  }
  EXPECT_EQ(numbers.size(), 40U);
  EXPECT_LT(*numbers.rbegin(), 1U << 24U);
}

TEST_F(Device, ObjectsInUseAreBusy) {
  ibv_qp* pair = made(ibv_create_qp(pd.get(), &attributes));
  EXPECT_EQ(ibv_dealloc_pd(pd.get()), EBUSY);
  EXPECT_EQ(ibv_destroy_cq(queue.get()), EBUSY);
  must(ibv_destroy_qp(pair));
  const Owned<ibv_comp_channel> channel(made(ibv_create_comp_channel(context.get())));
  const Owned<ibv_cq> on_channel(made(ibv_create_cq(context.get(), 1, nullptr, channel.get(), 0)));
  EXPECT_EQ(ibv_destroy_comp_channel(channel.get()), EBUSY);
}

TEST_F(Device, RegistrationChecksItsRights) {
  std::array<char, 8> bytes{};
  EXPECT_EQ(errno_of((ibv_reg_mr)(pd.get(), bytes.data(), 8, IBV_ACCESS_REMOTE_WRITE)), EINVAL);
  const Memory habit(*pd, "atomics that are never used", kAllAccess | IBV_ACCESS_REMOTE_ATOMIC);
  EXPECT_EQ(habit.region->addr, habit.bytes.data());
  EXPECT_EQ(habit.region->length, habit.bytes.size());
}

TEST_F(Device, WhatNetworkDirectLacksIsUnsupportedAndLogsTheAlternative) {
  ibv_qp* pair = made(ibv_create_qp(pd.get(), &attributes));
  expect_unsupported({"RDMA Read"}, [&] {
    ibv_send_wr work{.opcode = IBV_WR_BIND_MW};
    ibv_send_wr* bad = nullptr;
    return ibv_post_send(pair, &work, &bad);
  });
  must(ibv_destroy_qp(pair));
  attributes.qp_type = IBV_QPT_RAW_PACKET;
  expect_unsupported({"IBV_QPT_RC"},
                     [&] { return errno_of(ibv_create_qp(pd.get(), &attributes)); });
  rdma_cm_id* id = nullptr;
  expect_unsupported({"RDMA_PS_TCP"},
                     [&] { return errno_of(rdma_create_id(nullptr, &id, nullptr, RDMA_PS_IB)); });
}

TEST(NoImmediates, AreUnsupportedAtTheCall) {
  Pair pair;
  expect_unsupported({"immediate"}, [&] {
    return pair.client.post(pair.client.request(IBV_WR_SEND_WITH_IMM, "x"));
  });
  expect_delivery(pair.client, pair.server);
}

}  // namespace
}  // namespace ndverbs::test
