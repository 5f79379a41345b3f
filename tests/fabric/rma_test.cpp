#include <gtest/gtest.h>
#include <rdma/fi_rma.h>

#include <array>
#include <thread>

#include "fabric/fixture/connection.hpp"

namespace ndverbs::test {
namespace {

constexpr std::uint64_t kRemoteAccess = FI_REMOTE_READ | FI_REMOTE_WRITE;

// The client reaches into the server's memory.
struct Rma : testing::Test, Pair {
  Rma() : Pair({.hints = with_rma}) {}

  // A message is placed after the writes before it.
  void await_writes() { expect_delivery(client, server, 1); }
};

TEST_F(Rma, CapabilitiesAreThoseOfLinuxVerbs) {
  constexpr std::uint64_t kAll = FI_RMA | FI_READ | FI_WRITE | FI_REMOTE_READ | FI_REMOTE_WRITE;
  EXPECT_EQ(client.info->caps & kAll, kAll);
  EXPECT_EQ(client.info->tx_attr->rma_iov_limit, 1U);
  EXPECT_EQ(client.info->ep_attr->max_order_raw_size, client.info->ep_attr->max_msg_size);
  EXPECT_EQ(client.info->ep_attr->max_order_waw_size, client.info->ep_attr->max_msg_size);
  EXPECT_EQ(client.info->ep_attr->max_order_war_size, 0U);
}

TEST_F(Rma, EverySizeIsWrittenAndReadBackFromBothEnds) {
  for (const std::size_t size : {0U, 1U, 256U, 257U, 65537U, 4U << 20U}) {
    for (const auto& [from, to] : {std::pair{&client, &server}, {&server, &client}}) {
      SCOPED_TRACE(size);
      Buffer& target = to->buffer(size + 3, kRemoteAccess);
      from->post_write(pattern(size), target.remote(3), 1);
      const Buffer& copy = from->post_read(size, target.remote(3), 2);  // Ordered after the write.
      const fi_cq_err_entry written = await_success(*from->tx);
      const fi_cq_err_entry read = await_success(*from->tx);
      EXPECT_EQ(written.op_context, context(1));
      EXPECT_EQ(written.flags, FI_RMA | FI_WRITE);
      EXPECT_EQ(read.op_context, context(2));
      EXPECT_EQ(read.flags, FI_RMA | FI_READ);
      EXPECT_TRUE(copy.view() == pattern(size));
      expect_delivery(*from, *to, 1);
      EXPECT_TRUE(target.view() == blank(3) + pattern(size));
    }
  }
}

TEST_F(Rma, TargetSeesNoCompletionAndLosesNoReceive) {
  Buffer& target = server.buffer(1000, kRemoteAccess);
  server.post_receive(1000, 5);
  client.post_write(pattern(1000), target.remote());
  client.post_read(1000, target.remote());
  client.post_send("done");
  const fi_cq_err_entry entry = await_success(*server.rx);
  EXPECT_EQ(entry.op_context, context(5));
  EXPECT_EQ(entry.len, 4U);
  EXPECT_EQ(target.view(), pattern(1000));
  EXPECT_TRUE(stays_empty(*server.tx));
}

TEST_F(Rma, VectorAndMessageCalls) {
  Buffer& target = server.buffer(6000, kRemoteAccess);
  const fi_rma_iov first = target.remote();
  const fi_rma_iov second = target.remote(3000);
  Pieces source(*client.domain, pattern(3000), {1, 0, 2000, 999}, FI_WRITE);
  const fi_msg_rma write{
      source.iov(), source.descs(), source.count(), 0, &second, 1, context(1), 0};
  must(fi_writev(client.ep.get(), source.iov(), source.descs(), source.count(), 0, first.addr,
                 first.key, context(0)));
  must(fi_writemsg(client.ep.get(), &write, FI_COMPLETION | FI_DELIVERY_COMPLETE));

  Pieces copy(*client.domain, blank(3000), {1500, 1, 0, 1499}, FI_READ);
  Pieces other_copy(*client.domain, blank(3000), {2999, 1}, FI_READ);
  const fi_msg_rma read{
      other_copy.iov(), other_copy.descs(), other_copy.count(), 0, &second, 1, context(3), 0};
  must(fi_readv(client.ep.get(), copy.iov(), copy.descs(), copy.count(), 0, first.addr, first.key,
                context(2)));
  must(fi_readmsg(client.ep.get(), &read, FI_COMPLETION));
  for (std::size_t number = 0; number < 4; ++number)
    EXPECT_EQ(await_success(*client.tx).op_context, context(number));
  EXPECT_TRUE(copy.joined() == pattern(3000));
  EXPECT_TRUE(other_copy.joined() == pattern(3000));
  EXPECT_TRUE(stays_empty(*client.tx));
}

TEST_F(Rma, InjectedWritesAreCopiedAndOrdered) {
  Buffer& target = server.buffer(16, kRemoteAccess);
  const fi_rma_iov whole = target.remote();
  const fi_rma_iov half = target.remote(8);
  std::string bytes = "aaaaaaaaaaaaaaaa";
  must(fi_inject_write(client.ep.get(), bytes.data(), 16, 0, whole.addr, whole.key));
  bytes.assign(16, 'b');
  const iovec piece{bytes.data(), 8};
  const fi_msg_rma write{&piece, nullptr, 1, 0, &half, 1, context(7), 0};
  must(fi_writemsg(client.ep.get(), &write, FI_INJECT));
  bytes.assign(16, 'c');
  EXPECT_EQ(await_success(*client.tx).op_context, context(7));
  await_writes();
  EXPECT_EQ(target.view(), "aaaaaaaabbbbbbbb");
}

TEST_F(Rma, FenceHoldsAWriteUntilEarlierReadsAreDone) {
  constexpr std::size_t kSize = 8U << 20U;
  Buffer& target = server.buffer(pattern(kSize), kRemoteAccess);
  const Buffer& copy = client.post_read(kSize, target.remote());
  Pieces source(*client.domain, blank(1000), {1000}, FI_WRITE);
  const fi_rma_iov tail = target.remote(kSize - 1000);
  const fi_msg_rma write{source.iov(), source.descs(), 1, 0, &tail, 1, nullptr, 0};
  must(fi_writemsg(client.ep.get(), &write, FI_FENCE));
  await_success(*client.tx);
  await_success(*client.tx);
  await_writes();
  EXPECT_TRUE(copy.view() == pattern(kSize));
  EXPECT_TRUE(target.is_blank_from(kSize - 1000));
}

TEST_F(Rma, MoreReadsThanTheReadDepthWaitTheirTurn) {
  const std::size_t count = client.info->tx_attr->size;
  Buffer& target = server.buffer(pattern(count + 500), kRemoteAccess);
  for (std::size_t number = 0; number < count; ++number)
    client.post_read(500, target.remote(number), number);
  for (std::size_t number = 0; number < count; ++number) {
    ASSERT_EQ(await_success(*client.tx).op_context, context(number));
    ASSERT_EQ(client.buffers[number].view(), target.view().substr(number, 500));
  }
}

TEST_F(Rma, BothEndsMayReadEachOtherAtOnce) {
  constexpr std::size_t kSize = 8U << 20U;
  Buffer& at_server = server.buffer(pattern(kSize, 1), kRemoteAccess);
  Buffer& at_client = client.buffer(pattern(kSize, 2), kRemoteAccess);
  const Buffer& of_server = client.post_read(kSize, at_server.remote());
  const Buffer& of_client = server.post_read(kSize, at_client.remote());
  await_success(*client.tx);
  await_success(*server.tx);
  EXPECT_TRUE(of_server.view() == pattern(kSize, 1));
  EXPECT_TRUE(of_client.view() == pattern(kSize, 2));
}

TEST_F(Rma, InvalidRequestsFailAtTheCall) {
  const fi_rma_iov remote = server.buffer(2000, kRemoteAccess).remote();
  std::string bytes = blank(2000);
  fid_ep* ep = client.ep.get();
  EXPECT_EQ(fi_write(ep, bytes.data(), 2000, nullptr, 0, remote.addr, remote.key, nullptr),
            -FI_EINVAL);
  EXPECT_EQ(fi_read(ep, bytes.data(), 8, nullptr, 0, remote.addr, remote.key, nullptr), -FI_EINVAL);
  EXPECT_EQ(fi_inject_write(ep, bytes.data(), 2000, 0, remote.addr, remote.key), -FI_EMSGSIZE);
  Pieces local(*client.domain, bytes, {2000}, FI_READ | FI_WRITE);
  const std::array<fi_rma_iov, 2> two{remote, remote};
  for (const std::size_t count : {0U, 2U}) {
    const fi_msg_rma message{local.iov(), local.descs(), 1, 0, two.data(), count, nullptr, 0};
    EXPECT_EQ(fi_writemsg(ep, &message, 0), -FI_EINVAL);
    EXPECT_EQ(fi_readmsg(ep, &message, 0), -FI_EINVAL);
  }
  expect_delivery(client, server);
}

TEST(RmaViolation, EndsTheConnectionAndChangesNoMemory) {
  struct Fault {
    const char* name;
    std::uint64_t access;
    std::int64_t shift;
    std::uint64_t key_flip;
  };
  for (const bool is_read : {false, true}) {
    const std::uint64_t wrong_right = is_read ? FI_REMOTE_WRITE : FI_REMOTE_READ;
    for (const Fault& fault : {Fault{"key", kRemoteAccess, 0, 0x10101},
                               {"before the start", kRemoteAccess, -1, 0},
                               {"past the end", kRemoteAccess, 1, 0},
                               {"right", wrong_right, 0, 0},
                               {"local region", FI_SEND | FI_RECV | FI_WRITE, 0, 0}}) {
      SCOPED_TRACE(std::string(is_read ? "read: " : "write: ") + fault.name);
      Pair pair({.hints = with_rma});
      Buffer& target = pair.server.buffer(pattern(500), fault.access);
      fi_rma_iov remote = target.remote();
      remote.addr += fault.shift;
      remote.key ^= fault.key_flip;
      const Buffer& local = is_read ? pair.client.post_read(500, remote, 4)
                                    : pair.client.post_write(blank(500), remote, 4);
      const fi_cq_err_entry entry = next_completion(*pair.client.tx);
      EXPECT_EQ(entry.op_context, context(4));
      EXPECT_TRUE(entry.err == FI_EIO || (!is_read && entry.err == 0))
          << entry.err;  // On iWARP a write completes before the peer's Terminate arrives.
      await_event(*pair.client.eq, FI_SHUTDOWN);
      await_event(*pair.server.eq, FI_SHUTDOWN);
      EXPECT_EQ(target.view(), pattern(500));
      EXPECT_TRUE(local.is_blank_from(0));
    }
  }
}

TEST_F(Rma, KeyOfAClosedRegionNoLongerWorks) {
  std::string bytes = blank(100);
  Fid<fid_mr> region;
  must(fi_mr_reg(server.domain.get(), bytes.data(), 100, kRemoteAccess, 0, 0, 0, Out(region),
                 nullptr));
  const fi_rma_iov stale{reinterpret_cast<std::uintptr_t>(bytes.data()), 100,
                         fi_mr_key(region.get())};
  region.reset();
  must(fi_mr_reg(server.domain.get(), bytes.data(), 100, kRemoteAccess, 0, 0, 0, Out(region),
                 nullptr));
  client.post_write(pattern(100), stale);
  await_event(*client.eq, FI_SHUTDOWN);
  EXPECT_EQ(bytes, blank(100));
}

}  // namespace
}  // namespace ndverbs::test
