// Programs written for RoCE rely on a message waiting until its receive is posted.
#include <gtest/gtest.h>

#include "fabric/fixture/connection.hpp"

namespace ndverbs::test {
namespace {

struct LateReceive : testing::Test, Pair {};

TEST_F(LateReceive, GetsTheMessagesInOrder) {
  const std::vector<std::size_t> sizes = {10, 0, 70'000, 1, 1U << 20U};
  for (const std::size_t size : sizes) {
    client.post_send(pattern(size));
  }
  EXPECT_TRUE(stays_empty(*server.rx));
  for (const std::size_t size : sizes) {
    const Buffer& target = server.post_receive(size);
    EXPECT_EQ(await_success(*server.rx).len, size);
    EXPECT_TRUE(target.view() == pattern(size)) << size;
  }
}

TEST_F(LateReceive, DoesNotStopTheOtherDirection) {
  client.post_send("waiting");
  const Buffer& reply = client.post_receive(5);
  server.post_send("reply");
  await_success(*client.rx);
  EXPECT_EQ(reply.view(), "reply");
}

TEST_F(LateReceive, ThatIsTooShortFails) {
  client.post_send(pattern(100));
  EXPECT_TRUE(stays_empty(*server.rx));
  server.post_receive(99);
  EXPECT_EQ(next_completion(*server.rx).err, FI_EIO);
  await_event(*server.eq, FI_SHUTDOWN);
}

TEST_F(LateReceive, HoldsBackASenderThatFloods) {
  constexpr std::size_t kCount = 128;  // 128 MiB is more than the adapter and both sockets buffer.
  Buffer& source = client.buffer(pattern((1U << 20U) + kCount));
  for (std::size_t number = 0; number < kCount; ++number) {
    must(fi_send(client.ep.get(), source.data() + number, 1U << 20U, source.desc(), 0, nullptr));
  }
  std::size_t completed = 0;
  while (!stays_empty(*client.tx)) {
    ASSERT_LT(++completed, kCount);
  }
  Buffer& target = server.buffer(1U << 20U);
  for (std::size_t number = 0; number < kCount; ++number) {
    must(fi_recv(server.ep.get(), target.data(), target.size(), target.desc(), 0, nullptr));
    await_success(*server.rx);
    ASSERT_TRUE(target.view() == source.view().substr(number, target.size())) << number;
  }
  for (; completed < kCount; ++completed) {
    await_success(*client.tx);
  }
}

// On iWARP a send completes before the peer has a receive for it.
TEST(SoftIwarp, CompletedSendWaitsForItsReceiveAfterTheSenderCloses) {
  Pair pair;
  pair.client.post_send("last words");
  await_success(*pair.client.tx);
  pair.client.ep.reset();
  EXPECT_TRUE(stays_empty(*pair.server.rx));
  const Buffer& target = pair.server.post_receive(10);
  await_success(*pair.server.rx);
  EXPECT_EQ(target.view(), "last words");
  await_event(*pair.server.eq, FI_SHUTDOWN);
}

}  // namespace
}  // namespace ndverbs::test
