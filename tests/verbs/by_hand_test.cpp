// RC and UC queue pairs that ibv_modify_qp connects, and the refusals of adapters that cannot.
#include <gtest/gtest.h>

#include <infiniband/driver.h>

#include <chrono>

#include "verbs/fixture/station.hpp"

namespace ndverbs::test {
namespace {

struct RoceByHand : testing::Test {
  Station one;
  Station other;
};

TEST_F(RoceByHand, EachStepNeedsAllOfLinuxsMaskAndTakesNoStrayBit) {
  for (const ibv_qp_type type : {IBV_QPT_RC, IBV_QPT_UC, IBV_QPT_UD}) {
    one.create_queue_pair(type);
    one.aim_at(other);
    for (const ibv_qp_state next : {IBV_QPS_INIT, IBV_QPS_RTR, IBV_QPS_RTS}) {
      SCOPED_TRACE(testing::Message() << "type " << type << ", state " << next);
      const int mask = required_mask(type, next);
      for (int bit = IBV_QP_STATE << 1; bit <= mask; bit <<= 1) {
        if ((mask & bit) == 0) continue;
        EXPECT_EQ(one.modify(next, mask & ~bit), EINVAL) << bit;
      }
      const int stray = next == IBV_QPS_RTS ? IBV_QP_RQ_PSN : IBV_QP_SQ_PSN;
      EXPECT_EQ(one.modify(next, mask | stray), EINVAL);
      EXPECT_EQ(one.state(), next - 1);
      must(one.modify(next, mask));
      EXPECT_EQ(one.state(), next);
    }
    EXPECT_EQ(one.modify(IBV_QPS_ERR, IBV_QP_STATE | IBV_QP_SQ_PSN), EINVAL);
    EXPECT_EQ(one.modify(IBV_QPS_RESET, IBV_QP_STATE | IBV_QP_PORT), EINVAL);
    EXPECT_EQ(one.state(), IBV_QPS_RTS);
  }
}

TEST_F(RoceByHand, NoStepMayBeSkippedOrTakenBack) {
  const auto step = [&](ibv_qp_state next) {
    return one.modify(next, required_mask(IBV_QPT_RC, next));
  };
  one.aim_at(other);
  EXPECT_EQ(one.modify(IBV_QPS_RESET, IBV_QP_ACCESS_FLAGS), EINVAL);
  EXPECT_EQ(step(IBV_QPS_RTR), EINVAL);
  one.bring_to(IBV_QPS_INIT);
  EXPECT_EQ(step(IBV_QPS_INIT), 0);
  EXPECT_EQ(step(IBV_QPS_RTS), EINVAL);
  one.bring_to(IBV_QPS_RTS);
  EXPECT_EQ(step(IBV_QPS_RTR), EINVAL);
  EXPECT_EQ(one.modify(IBV_QPS_RTS, IBV_QP_MIN_RNR_TIMER), 0);
  EXPECT_EQ(one.modify(IBV_QPS_SQD, IBV_QP_STATE), EOPNOTSUPP);
  must(one.modify(IBV_QPS_ERR, IBV_QP_STATE));
  EXPECT_EQ(step(IBV_QPS_INIT), EINVAL);
}

TEST_F(RoceByHand, ABadValueIsRefusedAndChangesNothing) {
  one.aim_at(other);
  one.bring_to(IBV_QPS_INIT);
  const ibv_qp_attr good = one.attributes;
  const std::function<void(ibv_qp_attr&)> mistakes[] = {
      [](ibv_qp_attr& bad) { bad.ah_attr.is_global = 0; },
      [](ibv_qp_attr& bad) { bad.ah_attr.port_num = 2; },
      [](ibv_qp_attr& bad) { bad.ah_attr.grh.sgid_index = 200; },
      [](ibv_qp_attr& bad) { bad.ah_attr.grh.dgid = {}; },
      [&](ibv_qp_attr& bad) { bad.ah_attr.grh.sgid_index = ipv6_gid_index(*one.context); },
      [](ibv_qp_attr& bad) { bad.path_mtu = {}; },
      [](ibv_qp_attr& bad) { bad.dest_qp_num = 1U << 24U; },
      [](ibv_qp_attr& bad) { bad.min_rnr_timer = 32; },
      [](ibv_qp_attr& bad) { bad.max_dest_rd_atomic = 255; }};
  for (const auto& spoil : mistakes) {
    spoil(one.attributes);
    EXPECT_EQ(one.modify(IBV_QPS_RTR, required_mask(IBV_QPT_RC, IBV_QPS_RTR)), EINVAL)
        << &spoil - mistakes;
    one.attributes = good;
  }
  connect_by_hand(one, other);
  expect_delivery(one, other);
}

TEST_F(RoceByHand, QueryGivesWhatWasSet) {
  other.attributes.sq_psn = 77;
  connect_by_hand(one, other);
  ibv_qp_attr found{};
  ibv_qp_init_attr initial{};
  must(ibv_query_qp(one.qp.get(), &found, ~0, &initial));
  EXPECT_EQ(std::tuple(found.dest_qp_num, found.rq_psn, found.sq_psn, found.path_mtu),
            std::tuple(other.qp->qp_num, 77U, 0xfffffeU, IBV_MTU_1024));
  EXPECT_EQ(std::tuple(found.timeout, found.max_rd_atomic, found.qp_access_flags),
            std::tuple(18, 4, unsigned{kAtomicAccess}));
}

TEST_F(RoceByHand, GidsZeroAndOneAreIpv4AndIpv6WorksToo) {
  for (const std::uint8_t index :
       {std::uint8_t{0}, std::uint8_t{1}, ipv6_gid_index(*one.context)}) {
    ibv_gid_entry entry{};
    must(ibv_query_gid_ex(one.context, 1, index, &entry, 0));
    EXPECT_EQ(entry.gid_type, IBV_GID_TYPE_ROCE_V2);
    EXPECT_EQ(entry.gid.raw[11], index < 2 ? 0xff : 0);
    ibv_gid_type_sysfs type{};
    must(ibv_query_gid_type(one.context, 1, index, &type));
    EXPECT_EQ(type, IBV_GID_TYPE_SYSFS_ROCE_V2);
    for (Station* station : {&one, &other}) {
      station->create_queue_pair();
      station->attributes.ah_attr = vector_to_self(*station->context, index);
    }
    connect_by_hand(one, other);
    expect_delivery(one, other, 70'000);
    expect_delivery(other, one, 0);
  }
}

TEST_F(RoceByHand, AResponderWorksInRtrButCannotSend) {
  one.aim_at(other);
  other.aim_at(one);
  one.bring_to(IBV_QPS_RTS);
  other.bring_to(IBV_QPS_RTR);
  expect_delivery(one, other);
  const Memory& target = other.memory(std::string(70'000, '.'));
  must(one.run(one.request(IBV_WR_RDMA_WRITE, pattern(70'000), 0, &target)).status);
  must(one.run(one.request(IBV_WR_RDMA_READ, std::string(70'000, '.'), 0, &target)).status);
  EXPECT_TRUE(one.memories.back().bytes == pattern(70'000));
  EXPECT_EQ(other.post(other.request(IBV_WR_SEND, "early")), EINVAL);
  EXPECT_EQ(other.state(), IBV_QPS_RTR);
  other.attributes.sq_psn = one.attributes.rq_psn;
  other.bring_to(IBV_QPS_RTS);
  expect_delivery(other, one);
}

TEST_F(RoceByHand, APeerMayReachRtrLate) {
  one.aim_at(other);
  other.aim_at(one);
  one.bring_to(IBV_QPS_RTS);
  other.bring_to(IBV_QPS_INIT);
  const Memory& target = other.post_receive(4);
  must(one.post(one.request(IBV_WR_SEND, "late")));
  EXPECT_TRUE(stays_empty(*one.sends));
  other.bring_to(IBV_QPS_RTR);
  await_success(*one.sends);
  await_success(*other.receives);
  EXPECT_EQ(target.bytes, "late");
}

TEST_F(RoceByHand, ErrFlushesAllAndLaterPostsToo) {
  connect_by_hand(one, other);
  one.post_receive(1, 1);
  must(one.post(one.request(IBV_WR_SEND, "no receive", 2)));
  must(one.modify(IBV_QPS_ERR, IBV_QP_STATE));
  must(one.post(one.request(IBV_WR_SEND, "marker", 3)));
  for (const auto& [queue, number] :
       {std::pair{one.receives.get(), 1U}, {one.sends.get(), 2U}, {one.sends.get(), 3U}}) {
    const ibv_wc entry = next_completion(*queue);
    EXPECT_EQ(std::tuple(entry.status, entry.wr_id), std::tuple(IBV_WC_WR_FLUSH_ERR, number));
  }
  EXPECT_EQ(other.state(), IBV_QPS_RTS);
}

TEST_F(RoceByHand, ResetDiscardsRequestsAndTheNumberServesAnotherPeer) {
  const std::uint32_t number = one.qp->qp_num;
  for (const bool passes_err : {false, true, false}) {
    other.create_queue_pair();
    other.attributes.sq_psn += 1000;
    connect_by_hand(one, other);
    expect_delivery(one, other);
    expect_delivery(other, one);
    for (std::uint32_t count = 0; count < kDefaultSizes.max_recv_wr; ++count) {
      one.post_receive(1);
      must(one.post(one.request(IBV_WR_SEND, "no receive")));
    }
    if (passes_err) must(one.modify(IBV_QPS_ERR, IBV_QP_STATE));
    must(one.modify(IBV_QPS_RESET, IBV_QP_STATE));
    EXPECT_EQ(std::tuple(one.state(), one.qp->qp_num), std::tuple(IBV_QPS_RESET, number));
    EXPECT_TRUE(stays_empty(*one.sends));
    EXPECT_TRUE(stays_empty(*one.receives));
    EXPECT_EQ(one.post(one.request(IBV_WR_SEND, "x")), EINVAL);
  }
}

// These attributes allow microseconds, which become the floor of 3 s.
TEST_F(RoceByHand, ASilentPeerExceedsTheRetriesUnlessTheTimeoutIsZero) {
  Station gone;
  one.attributes.timeout = 1;
  other.attributes.timeout = 0;
  const auto start = std::chrono::steady_clock::now();
  for (Station* station : {&other, &one}) {
    station->attributes.retry_cnt = 0;
    station->aim_at(gone);
    station->bring_to(IBV_QPS_RTS);
    must(station->post(station->request(IBV_WR_SEND, "first")));
    must(station->post(station->request(IBV_WR_SEND, "second")));
  }
  EXPECT_EQ(next_completion(*one.sends).status, IBV_WC_RETRY_EXC_ERR);
  EXPECT_GE(std::chrono::steady_clock::now() - start, std::chrono::seconds(3));
  EXPECT_EQ(next_completion(*one.sends).status, IBV_WC_WR_FLUSH_ERR);
  EXPECT_EQ(one.state(), IBV_QPS_ERR);
  EXPECT_TRUE(stays_empty(*other.sends));
}

TEST_F(RoceByHand, RnrRetriesRunOutUnlessTheyAreSeven) {
  one.attributes.rnr_retry = 2;
  one.attributes.min_rnr_timer = 1;
  connect_by_hand(one, other);
  must(other.post(other.request(IBV_WR_SEND, "patient")));
  EXPECT_TRUE(stays_empty(*other.sends));
  one.post_receive(7);
  await_success(*other.sends);
  EXPECT_EQ(one.run(one.request(IBV_WR_SEND, "hasty")).status, IBV_WC_RNR_RETRY_EXC_ERR);
  EXPECT_EQ(std::tuple(one.state(), other.state()), std::tuple(IBV_QPS_ERR, IBV_QPS_RTS));
}

TEST_F(RoceByHand, EachRemoteOperationNeedsItsAccessFlag) {
  for (const auto& [opcode, flag] : {std::pair{IBV_WR_RDMA_WRITE, IBV_ACCESS_REMOTE_WRITE},
                                     {IBV_WR_RDMA_READ, IBV_ACCESS_REMOTE_READ},
                                     {IBV_WR_ATOMIC_FETCH_AND_ADD, IBV_ACCESS_REMOTE_ATOMIC}}) {
    SCOPED_TRACE(opcode);
    one.create_queue_pair();
    other.create_queue_pair();
    other.attributes.qp_access_flags = flag;
    connect_by_hand(one, other);
    const Memory& target = other.memory("original");
    must(one.run(one.request(opcode, "allowed.", 0, &target)).status);
    const std::string before = target.bytes;
    other.attributes.qp_access_flags = kAtomicAccess & ~flag;
    must(other.modify(IBV_QPS_RTS, IBV_QP_ACCESS_FLAGS));
    EXPECT_EQ(one.run(one.request(opcode, "refused.", 0, &target)).status, IBV_WC_REM_INV_REQ_ERR);
    EXPECT_EQ(target.bytes, before);
    EXPECT_EQ(one.memories.back().bytes, "refused.");
    EXPECT_EQ(other.state(), IBV_QPS_ERR);
  }
}

TEST_F(RoceByHand, PathMtusThatDifferFailTheFirstLongMessage) {
  other.attributes.path_mtu = IBV_MTU_512;
  connect_by_hand(one, other);
  expect_delivery(one, other, 512);
  other.post_receive(2000);
  EXPECT_EQ(one.run(one.request(IBV_WR_SEND, pattern(2000))).status, IBV_WC_REM_INV_REQ_ERR);
}

struct RoceUc : testing::Test {
  Station one{IBV_QPT_UC};
  Station other{IBV_QPT_UC};
};

TEST_F(RoceUc, CarriesSendsAndWritesWithImmediates) {
  connect_by_hand(one, other);
  for (const std::size_t size : {0U, 1U, 1024U, 30'000U}) expect_delivery(one, other, size);
  const Memory& target = one.memory(std::string(5000, '.'));
  one.post_receive(0);
  ibv_send_wr work = other.request(IBV_WR_RDMA_WRITE_WITH_IMM, pattern(5000), 0, &target);
  work.imm_data = htonl(7);
  must(other.run(work).status);
  const ibv_wc entry = await_success(*one.receives);
  EXPECT_EQ(std::tuple(entry.opcode, entry.byte_len, entry.imm_data),
            std::tuple(IBV_WC_RECV_RDMA_WITH_IMM, 5000U, htonl(7)));
  EXPECT_TRUE(target.bytes == pattern(5000));
  for (const ibv_wr_opcode opcode : {IBV_WR_RDMA_READ, IBV_WR_ATOMIC_FETCH_AND_ADD})
    EXPECT_EQ(other.post(other.request(opcode, "12345678", 0, &target)), EOPNOTSUPP);
}

TEST_F(RoceUc, AWriteWithoutTheAccessFlagIsDroppedAndTheConnectionGoesOn) {
  other.attributes.qp_access_flags = 0;
  connect_by_hand(one, other);
  const Memory& target = other.memory("kept");
  must(one.run(one.request(IBV_WR_RDMA_WRITE, "lost", 0, &target)).status);
  expect_delivery(one, other);
  EXPECT_EQ(target.bytes, "kept");
}

TEST_F(RoceUc, SendsCompleteWithNoPeerAndResetAllowsAnother) {
  one.aim_at(Station(IBV_QPT_UC));
  one.bring_to(IBV_QPS_RTS);
  must(one.run(one.request(IBV_WR_SEND, pattern(200'000))).status);
  must(one.modify(IBV_QPS_RESET, IBV_QP_STATE));
  connect_by_hand(one, other);
  expect_delivery(other, one);
}

TEST(NoSoftwareRoce, RefusalsNameTheWaysOut) {
  const auto expect_refusal = [](const std::function<int()>& call) {
    expect_unsupported({"NDVERBS_SOFT=roce", "-R"}, call);
  };
  Station station;
  station.aim_at(station);
  station.bring_to(IBV_QPS_INIT);
  expect_refusal(
      [&] { return station.modify(IBV_QPS_RTR, required_mask(IBV_QPT_RC, IBV_QPS_RTR)); });
  EXPECT_EQ(station.state(), IBV_QPS_INIT);
  for (const ibv_qp_type type : {IBV_QPT_UC, IBV_QPT_UD})
    expect_refusal([&] { return errno_of(station.create_extended(IBV_QP_EX_WITH_SEND, type)); });
  expect_refusal(
      [&] { return errno_of(ibv_create_ah(station.pd.get(), &station.attributes.ah_attr)); });
  const Owned<rdma_cm_id> id = create_id(nullptr, nullptr, RDMA_PS_UDP);
  expect_refusal([&] {
    return errno_of(rdma_bind_addr(id.get(), resolve("127.0.0.1", 0, RAI_PASSIVE)->ai_src_addr));
  });
  expect_refusal([&] {
    return errno_of(rdma_resolve_addr(id.get(), nullptr, resolve("127.0.0.1", 1)->ai_dst_addr, 0));
  });
}

TEST(NoSoftwareRoce, AtomicsAreRefusedAndTheConnectionGoesOn) {
  Pair pair;
  expect_unsupported({"NDVERBS_SOFT=roce"}, [&] {
    return pair.client.post(pair.client.request(IBV_WR_ATOMIC_FETCH_AND_ADD, "12345678"));
  });
  expect_delivery(pair.client, pair.server);
}

}  // namespace
}  // namespace ndverbs::test
