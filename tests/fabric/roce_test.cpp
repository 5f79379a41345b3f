// What the software adapter adds when it speaks RoCE: remote CQ data above all.
#include <gtest/gtest.h>

#include "fabric/fixture/connection.hpp"
#include "support/child.hpp"

namespace ndverbs::test {
namespace {

constexpr std::uint64_t kData = 0xffffffff'01020304;  // Only the low half travels.

void with_cq_data(fi_info& hints) {
  with_rma(hints);
  hints.mode = FI_RX_CQ_DATA;
  hints.domain_attr->cq_data_size = 4;
}

struct Immediate : testing::Test, Pair {
  Immediate() : Pair({.hints = with_cq_data, .format = FI_CQ_FORMAT_DATA}) {}

  void expect_arrival(std::size_t number, std::uint64_t flags, std::size_t length) const {
    const fi_cq_err_entry entry = await_success(*server.rx);
    EXPECT_EQ(entry.op_context, context(number));
    EXPECT_EQ(entry.flags, flags | FI_REMOTE_CQ_DATA);
    EXPECT_EQ(entry.len, length);
    EXPECT_EQ(entry.data, 0x01020304 + number);
  }
};

TEST_F(Immediate, ComesWithEachFormOfSend) {
  Pieces source(*client.domain, pattern(70'000), {70'000});
  fi_msg send = source.message(context(2));
  send.data = kData + 2;
  for (std::size_t number = 0; number < 4; ++number) server.post_receive(70'000, number);
  must(fi_senddata(client.ep.get(), source.iov()->iov_base, 5000, source.descs()[0], kData, 0,
                   context(0)));
  must(fi_injectdata(client.ep.get(), nullptr, 0, kData + 1, 0));
  must(fi_sendmsg(client.ep.get(), &send, FI_REMOTE_CQ_DATA));
  must(fi_sendmsg(client.ep.get(), &send, 0));

  expect_arrival(0, FI_MSG | FI_RECV, 5000);
  expect_arrival(1, FI_MSG | FI_RECV, 0);
  expect_arrival(2, FI_MSG | FI_RECV, 70'000);
  EXPECT_TRUE(server.buffers[2].view() == pattern(70'000));
  EXPECT_EQ(await_success(*server.rx).flags, FI_MSG | FI_RECV);
  EXPECT_EQ(await_success(*client.tx).flags, FI_MSG | FI_SEND);
  EXPECT_EQ(await_success(*client.tx).op_context, context(2));
}

TEST_F(Immediate, WithEachFormOfWriteUsesUpAReceiveAndLeavesItsBufferAlone) {
  for (std::size_t number = 0; number < 3; ++number) server.post_receive(8, number);
  Buffer& target = server.buffer(70'003, FI_REMOTE_WRITE);
  const fi_rma_iov head = target.remote();
  const fi_rma_iov tail = target.remote(3);
  Pieces source(*client.domain, pattern(70'000), {1, 69'999}, FI_WRITE);
  const fi_msg_rma write{source.iov(), source.descs(), 2, 0, &tail, 1, context(2), kData + 2};
  must(fi_writedata(client.ep.get(), nullptr, 0, nullptr, kData, 0, head.addr, head.key,
                    context(0)));
  must(fi_inject_writedata(client.ep.get(), "abc", 3, kData + 1, 0, head.addr, head.key));
  must(fi_writemsg(client.ep.get(), &write, FI_REMOTE_CQ_DATA));

  expect_arrival(0, FI_RMA | FI_REMOTE_WRITE, 0);
  expect_arrival(1, FI_RMA | FI_REMOTE_WRITE, 3);
  expect_arrival(2, FI_RMA | FI_REMOTE_WRITE, 70'000);
  EXPECT_TRUE(target.view() == "abc" + pattern(70'000));
  EXPECT_TRUE(server.buffers[1].is_blank_from(0));
  EXPECT_EQ(await_success(*client.tx).flags, FI_RMA | FI_WRITE);
  EXPECT_EQ(await_success(*client.tx).op_context, context(2));
}

TEST_F(Immediate, WithAWriteWaitsForALateReceive) {
  Buffer& target = server.buffer(3, FI_REMOTE_WRITE);
  must(fi_inject_writedata(client.ep.get(), "abc", 3, kData, 0, target.remote().addr,
                           target.remote().key));
  EXPECT_TRUE(stays_empty(*server.rx));
  server.post_receive(0);
  expect_arrival(0, FI_RMA | FI_REMOTE_WRITE, 3);
  EXPECT_EQ(target.view(), "abc");
}

TEST(Roce, IsNamedAsOnLinux) {
  const Info info =
      local_info([](fi_info& hints) { hints.tx_attr->op_flags = FI_TRANSMIT_COMPLETE; });
  EXPECT_EQ(info->ep_attr->protocol, FI_PROTO_RDMA_CM_IB_RC);
  EXPECT_TRUE(std::string_view(info->fabric_attr->name).starts_with("IB-0x"));
  EXPECT_EQ(local_info(with_cq_data)->mode, FI_RX_CQ_DATA);
}

TEST(Roce, SecondProcessListensOnTheSameAddress) {
  const Listener listener;
  if (child_argument()) return;
  EXPECT_EQ(start_child("second")->wait(), 0);
}

TEST(Roce, AcceptorMaySendFirst) {
  const ScopedVariable grace("NDVERBS_FIRST_SEND_GRACE_MS", "never");
  Pair pair;
  expect_delivery(pair.server, pair.client);
}

}  // namespace
}  // namespace ndverbs::test
