#include <gtest/gtest.h>

#include <cstring>

#include "verbs/fixture/station.hpp"

namespace ndverbs::test {
namespace {

std::string word(std::uint64_t value) {
  std::string bytes(sizeof value, '\0');
  std::memcpy(bytes.data(), &value, sizeof value);
  return bytes;
}

struct RoceAtomics : testing::Test {
  RoceAtomics() { connect_by_hand(one, other); }

  ibv_send_wr increment(const Memory& target) {
    return one.request(IBV_WR_ATOMIC_FETCH_AND_ADD, "untouch.", 0, &target);
  }
  void expect_failure(const ibv_send_wr& work, const Memory& target, ibv_wc_status status) {
    const std::string before = target.bytes;
    EXPECT_EQ(one.run(work).status, status);
    EXPECT_EQ(target.bytes, before);
    EXPECT_EQ(one.memories.back().bytes, "untouch.");
  }

  Station one;
  Station other;
  const Memory& counter = other.memory(word(0xffffffff) + word(0));
};

TEST_F(RoceAtomics, GiveTheOldValueInHostOrder) {
  const auto expect = [&](ibv_wr_opcode opcode, std::uint64_t compare_add, std::uint64_t swap,
                          std::uint64_t old, std::uint64_t now) {
    ibv_send_wr work = one.request(opcode, word(0), 0, &counter);
    work.wr.atomic.compare_add = compare_add;
    work.wr.atomic.swap = swap;
    const ibv_wc entry = one.run(work);
    const bool adds = opcode == IBV_WR_ATOMIC_FETCH_AND_ADD;
    EXPECT_EQ(std::tuple(entry.status, entry.opcode, entry.byte_len),
              std::tuple(IBV_WC_SUCCESS, adds ? IBV_WC_FETCH_ADD : IBV_WC_COMP_SWAP, 8U));
    EXPECT_EQ(one.memories.back().bytes, word(old));
    EXPECT_EQ(counter.bytes, word(now) + word(0));
  };
  expect(IBV_WR_ATOMIC_FETCH_AND_ADD, 2, 9, 0xffffffff, 0x100000001);
  expect(IBV_WR_ATOMIC_CMP_AND_SWP, 1, 9, 0x100000001, 0x100000001);
  expect(IBV_WR_ATOMIC_CMP_AND_SWP, 0x100000001, UINT64_MAX, 0x100000001, UINT64_MAX);
  expect(IBV_WR_ATOMIC_FETCH_AND_ADD, 3, 0, UINT64_MAX, 2);
}

// The bad one at the end sends the others' completions through the slow path of the poll.
TEST_F(RoceAtomics, MoreThanTheDepthCompleteInOrderWithTheirLength) {
  constexpr std::uint64_t kCount = 12;
  for (std::uint64_t count = 0; count < kCount; ++count) must(one.post(increment(counter)));
  one.post_receive(1);
  must(one.post(increment(other.memory(word(0), kAllAccess))));
  EXPECT_EQ(next_completion(*one.receives).status, IBV_WC_WR_FLUSH_ERR);
  must(one.modify(IBV_QPS_ERR, IBV_QP_STATE));
  must(one.post(increment(counter)));
  for (std::uint64_t count = 0; count < kCount; ++count) {
    EXPECT_EQ(await_success(*one.sends).byte_len, 8U);
    EXPECT_EQ(one.memories[count].bytes, word(0xffffffff + count));
  }
  EXPECT_EQ(next_completion(*one.sends).status, IBV_WC_REM_ACCESS_ERR);
  EXPECT_EQ(next_completion(*one.sends).status, IBV_WC_WR_FLUSH_ERR);
}

TEST_F(RoceAtomics, AnUnalignedAddressIsAnInvalidRequest) {
  ibv_send_wr work = increment(counter);
  work.wr.atomic.remote_addr += 4;
  expect_failure(work, counter, IBV_WC_REM_INV_REQ_ERR);
}

TEST_F(RoceAtomics, AWrongKeyIsDenied) {
  ibv_send_wr work = increment(counter);
  ++work.wr.atomic.rkey;
  expect_failure(work, counter, IBV_WC_REM_ACCESS_ERR);
}

TEST_F(RoceAtomics, AWordThatLeavesItsRegionIsDenied) {
  const Memory& target = other.memory("twelve bytes");
  ibv_send_wr work = increment(target);
  work.wr.atomic.remote_addr += 8;
  expect_failure(work, target, IBV_WC_REM_ACCESS_ERR);
}

TEST_F(RoceAtomics, ARegionWithoutTheRightIsDenied) {
  const Memory& target = other.memory(word(1), kAllAccess);
  expect_failure(increment(target), target, IBV_WC_REM_ACCESS_ERR);
}

TEST_F(RoceAtomics, ARegionOfAnotherProtectionDomainIsDenied) {
  Station stranger(*other.context);
  const Memory& target = stranger.memory(word(1));
  expect_failure(increment(target), target, IBV_WC_REM_ACCESS_ERR);
}

TEST_F(RoceAtomics, TheBufferMustHaveEightBytes) {
  for (const char* buffer : {"", "7 bytes", "9 bytes.."})
    EXPECT_EQ(one.post(one.request(IBV_WR_ATOMIC_FETCH_AND_ADD, buffer, 0, &counter)), EINVAL);
  must(one.run(increment(counter)).status);
}

TEST_F(RoceAtomics, WorkInABatch) {
  ibv_qp_ex* const qp = made(
      one.create_extended(IBV_QP_EX_WITH_ATOMIC_FETCH_AND_ADD | IBV_QP_EX_WITH_ATOMIC_CMP_AND_SWP));
  other.create_queue_pair();
  connect_by_hand(one, other);
  const Memory& old = one.memory(word(0) + word(0));
  for (const std::uint32_t second_length : {4U, 8U}) {
    ibv_wr_start(qp);
    qp->wr_flags = 0;
    ibv_wr_atomic_fetch_add(qp, counter.region->rkey, counter.sge.addr, 1);
    ibv_wr_set_sge(qp, old.sge.lkey, old.sge.addr, 8);
    qp->wr_flags = IBV_SEND_SIGNALED;
    ibv_wr_atomic_cmp_swp(qp, counter.region->rkey, counter.sge.addr, 0x100000000, 5);
    ibv_wr_set_sge(qp, old.sge.lkey, old.sge.addr + 8, second_length);
    EXPECT_EQ(ibv_wr_complete(qp), second_length == 8 ? 0 : EINVAL);
  }
  await_success(*one.sends);
  EXPECT_EQ(old.bytes, word(0xffffffff) + word(0x100000000));
  EXPECT_EQ(counter.bytes, word(5) + word(0));
}

TEST(RoceCmAtomics, WorkUnlessTheDepthIsZero) {
  const Listener listener;
  End client(listener.host, listener.port());
  client.create_queue_pair();
  rdma_conn_param params = conn_param();
  params.responder_resources = 0;
  must(rdma_connect(client.id.get(), &params));
  End server(await_event(*listener.events, RDMA_CM_EVENT_CONNECT_REQUEST));
  server.create_queue_pair();
  must(rdma_accept(server.id.get(), nullptr));
  await_event(*client.events, RDMA_CM_EVENT_ESTABLISHED);
  await_event(*server.events, RDMA_CM_EVENT_ESTABLISHED);
  const Memory& counter = server.memory(word(40), kAtomicAccess);
  const auto add_two = [&](End& end) {
    ibv_send_wr work = end.request(IBV_WR_ATOMIC_FETCH_AND_ADD, word(0));
    work.wr.atomic = {counter.sge.addr, 2, 0, counter.region->rkey};
    return end.post(work);
  };
  EXPECT_EQ(add_two(server), EOPNOTSUPP);
  must(add_two(client));
  await_success(*client.sends);
  EXPECT_EQ(counter.bytes, word(42));
}

}  // namespace
}  // namespace ndverbs::test
