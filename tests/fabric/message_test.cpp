#include <gtest/gtest.h>

#include <array>
#include <numeric>

#include "fabric/fixture/connection.hpp"
#include "support/log.hpp"

namespace ndverbs::test {
namespace {

constexpr std::size_t kMiB = 1U << 20U;

struct Message : testing::Test, Pair {};

TEST_F(Message, EverySizeArrivesInBothDirections) {
  for (const std::size_t size :
       {0U, 1U, 3U, 255U, 256U, 257U, 1424U, 4097U, 65535U, 65536U, 65537U, 4U << 20U}) {
    expect_delivery(client, server, size);
    expect_delivery(server, client, size);
  }
}

TEST_F(Message, CompletionsCarryFlagsAndTheTrueLength) {
  const Buffer& target = server.post_receive(1000);
  client.post_send(pattern(300));
  const fi_cq_err_entry received = await_success(*server.rx);
  EXPECT_EQ(received.flags, FI_MSG | FI_RECV);
  EXPECT_EQ(received.len, 300U);
  EXPECT_TRUE(target.is_blank_from(300));
  EXPECT_EQ(await_success(*client.tx).flags, FI_MSG | FI_SEND);
}

TEST_F(Message, VectorsMayBeCutDifferentlyAtEachEnd) {
  using Cut = std::vector<std::size_t>;
  const std::vector<std::pair<Cut, Cut>> cuts = {
      {{}, {}},
      {{0, 0}, {0}},
      {{1, 2, 3, 4}, {10}},
      {{10}, {4, 3, 2, 1}},
      {{0, 500, 0, 500}, {999, 0, 0, 1}},
      {{16, 4 * kMiB - 16}, {1, kMiB + 1, 2 * kMiB, kMiB - 2}},
  };
  for (const auto& [sent, received] : cuts) {
    const std::string message = pattern(std::reduce(sent.begin(), sent.end()));
    Pieces source(*client.domain, message, sent);
    Pieces target(*server.domain, blank(message.size()), received);
    must(fi_recvv(server.ep.get(), target.iov(), target.descs(), target.count(), 0, context(1)));
    must(fi_sendv(client.ep.get(), source.iov(), source.descs(), source.count(), 0, context(2)));
    const fi_cq_err_entry entry = await_success(*server.rx);
    EXPECT_EQ(entry.op_context, context(1));
    EXPECT_EQ(entry.len, message.size());
    EXPECT_TRUE(target.joined() == message) << message.size() << " bytes";
    EXPECT_EQ(await_success(*client.tx).op_context, context(2));
  }
}

TEST_F(Message, SendmsgTakesTheFlagsThatLinuxVerbsTakes) {
  for (const std::uint64_t flags : std::initializer_list<std::uint64_t>{
           0, FI_COMPLETION, FI_INJECT_COMPLETE, FI_TRANSMIT_COMPLETE, FI_DELIVERY_COMPLETE,
           FI_FENCE, FI_MORE}) {
    SCOPED_TRACE(flags);
    Pieces source(*client.domain, pattern(600, flags), {100, 500});
    Pieces target(*server.domain, blank(600), {599, 1});
    const fi_msg receive = target.message(context(1));
    const fi_msg send = source.message(context(2));
    must(fi_recvmsg(server.ep.get(), &receive, flags & FI_COMPLETION));
    must(fi_sendmsg(client.ep.get(), &send, flags));
    EXPECT_EQ(await_success(*client.tx).op_context, context(2));
    EXPECT_EQ(await_success(*server.rx).op_context, context(1));
    EXPECT_EQ(target.joined(), pattern(600, flags));
  }
}

TEST_F(Message, ZeroLengthNeedsNoBufferOrDescriptor) {
  must(fi_recv(server.ep.get(), nullptr, 0, nullptr, 0, context(1)));
  must(fi_recvv(server.ep.get(), nullptr, nullptr, 0, 0, context(2)));
  must(fi_send(client.ep.get(), nullptr, 0, nullptr, 0, nullptr));
  must(fi_inject(client.ep.get(), nullptr, 0, 0));
  for (const std::size_t number : {1U, 2U}) {
    const fi_cq_err_entry entry = await_success(*server.rx);
    EXPECT_EQ(entry.op_context, context(number));
    EXPECT_EQ(entry.len, 0U);
  }
  EXPECT_EQ(await_success(*client.tx).op_context, nullptr);
}

TEST_F(Message, NullBufferOfAnyLengthTakesAnEmptyMessage) {
  ASSERT_EQ(fi_recv(server.ep.get(), nullptr, 256, nullptr, 0, nullptr), 0);
  ASSERT_EQ(fi_inject(client.ep.get(), nullptr, 0, 0), 0);
  EXPECT_EQ(await_success(*server.rx).len, 0U);
}

TEST_F(Message, SendsUpToTheInjectSizeNeedNoDescriptor) {
  std::string message = pattern(client.info->tx_attr->inject_size);
  const Buffer& whole = server.post_receive(message.size());
  const Buffer& gathered = server.post_receive(message.size());
  const std::array<iovec, 2> halves{{{message.data(), 7}, {&message[7], message.size() - 7}}};
  must(fi_send(client.ep.get(), message.data(), message.size(), nullptr, 0, context(1)));
  must(fi_sendv(client.ep.get(), halves.data(), nullptr, halves.size(), 0, context(2)));
  for (const std::size_t number : {1U, 2U}) {
    await_success(*server.rx);
    EXPECT_EQ(await_success(*client.tx).op_context, context(number));
  }
  EXPECT_EQ(whole.view(), message);
  EXPECT_EQ(gathered.view(), message);
}

TEST_F(Message, InjectedBytesMayBeReusedAtOnce) {
  // A large message goes first, so that the injected ones wait in the queue.
  const std::size_t size = client.info->tx_attr->inject_size;
  server.post_receive(4 * kMiB);
  const Buffer& first = server.post_receive(size);
  const Buffer& second = server.post_receive(size);
  client.post_send(blank(4 * kMiB), 1);
  std::string bytes = pattern(size, 1);
  must(fi_inject(client.ep.get(), bytes.data(), size, 0));
  pattern(size, 2).copy(bytes.data(), size);
  const iovec piece{bytes.data(), size};
  const fi_msg send{&piece, nullptr, 1, 0, context(2), 0};
  must(fi_sendmsg(client.ep.get(), &send, FI_INJECT));
  bytes.assign(size, '\0');

  for (int message = 0; message < 3; ++message) {
    await_success(*server.rx);
  }
  EXPECT_EQ(first.view(), pattern(size, 1));
  EXPECT_EQ(second.view(), pattern(size, 2));
  // The FI_INJECT flag leaves a completion; the fi_inject call does not.
  EXPECT_EQ(await_success(*client.tx).op_context, context(1));
  EXPECT_EQ(await_success(*client.tx).op_context, context(2));
  EXPECT_TRUE(stays_empty(*client.tx));
}

// Retries `post` while the queue is full, reading the completion queue as a program must.
void post_with_retry(fid_cq& queue, const std::function<ssize_t()>& post) {
  ssize_t result = 0;
  while ((result = post()) == -FI_EAGAIN) {
    fi_cq_msg_entry entry{};
    ASSERT_EQ(fi_cq_read(&queue, &entry, 1), -FI_EAGAIN);
  }
  must(result);
}

TEST(Inject, GoesOnPastTheQueueDepthWithoutCompletions) {
  Pair pair({.hints = [](fi_info& hints) { hints.tx_attr->size = 4; }});
  for (std::size_t number = 0; number < 100; ++number) {
    const Buffer& target = pair.server.post_receive(8);
    post_with_retry(*pair.client.tx, [&] {
      return fi_inject(pair.client.ep.get(), pattern(8, number).data(), 8, 0);
    });
    await_success(*pair.server.rx);
    ASSERT_EQ(target.view(), pattern(8, number));
  }
  EXPECT_TRUE(stays_empty(*pair.client.tx));
}

TEST_F(Message, FullQueuesOfMessagesKeepTheirOrder) {
  const std::size_t count = std::min(client.info->tx_attr->size, server.info->rx_attr->size);
  const auto size_of = [](std::size_t number) { return number * 37 % 3000; };
  for (std::size_t number = 0; number < count; ++number) {
    server.post_receive(3000, number);
  }
  for (std::size_t number = 0; number < count; ++number) {
    client.post_send(pattern(size_of(number), number), number);
  }
  for (std::size_t number = 0; number < count; ++number) {
    const fi_cq_err_entry entry = await_success(*server.rx);
    ASSERT_EQ(entry.op_context, context(number));
    ASSERT_TRUE(server.buffers[number].view().substr(0, entry.len) ==
                pattern(size_of(number), number))
        << number;
    ASSERT_EQ(await_success(*client.tx).op_context, context(number));
  }
}

TEST_F(Message, BothEndsMaySendLargeMessagesAtOnce) {
  const Buffer& at_server = server.post_receive(8 * kMiB);
  const Buffer& at_client = client.post_receive(8 * kMiB);
  client.post_send(pattern(8 * kMiB, 1));
  server.post_send(pattern(8 * kMiB, 2));
  for (const Side* side : {&client, &server}) {
    await_success(*side->tx);
    await_success(*side->rx);
  }
  EXPECT_TRUE(at_server.view() == pattern(8 * kMiB, 1));
  EXPECT_TRUE(at_client.view() == pattern(8 * kMiB, 2));
}

TEST(Receive, MayBePostedBeforeConnecting) {
  const Listener listener;
  Side client(listener.address());
  must(fi_enable(client.ep.get()));
  const Buffer& target = client.post_receive(5);
  Side server = establish(client, listener);
  expect_delivery(client, server);
  server.post_send("early");
  await_success(*client.rx);
  EXPECT_EQ(target.view(), "early");
}

// As on Linux verbs, only sends can be unsignaled.
TEST(SelectiveCompletion, ReportsTheSendsThatAskAndEveryReceive) {
  Pair pair({.bind_flags = FI_SELECTIVE_COMPLETION});
  const Buffer& first = pair.server.post_receive(500, 1);
  pair.server.post_receive(500, 2);
  pair.client.post_send(pattern(500, 1), 3);
  Pieces source(*pair.client.domain, pattern(500, 2), {500});
  const fi_msg send = source.message(context(4));
  must(fi_sendmsg(pair.client.ep.get(), &send, FI_COMPLETION));

  EXPECT_EQ(await_success(*pair.client.tx).op_context, context(4));
  EXPECT_EQ(await_success(*pair.server.rx).op_context, context(1));
  EXPECT_EQ(await_success(*pair.server.rx).op_context, context(2));
  EXPECT_EQ(first.view(), pattern(500, 1));
  EXPECT_TRUE(stays_empty(*pair.client.tx));
}

TEST(SelectiveCompletion, DefaultFlagsApplyToCallsThatTakeNone) {
  Pair pair({.hints =
                 [](fi_info& hints) {
                   hints.tx_attr->op_flags = hints.rx_attr->op_flags = FI_COMPLETION;
                 },
             .bind_flags = FI_SELECTIVE_COMPLETION});
  expect_delivery(pair.client, pair.server);
}

struct BadPost : Message {
  // A failed post must leave no entry behind, and the connection as it was.
  void TearDown() override { expect_delivery(client, server); }
};

TEST_F(BadPost, LargeSendWithoutADescriptor) {
  std::string message = pattern(client.info->tx_attr->inject_size + 1);
  const Log log([&] {
    EXPECT_EQ(fi_send(client.ep.get(), message.data(), message.size(), nullptr, 0, nullptr),
              -FI_EINVAL);
  });
  EXPECT_TRUE(log.has_one_warning({"descriptor"}));
  Pieces source(*client.domain, pattern(2000), {1000, 1000});
  EXPECT_EQ(fi_sendv(client.ep.get(), source.iov(), nullptr, source.count(), 0, nullptr),
            -FI_EINVAL);
  source.descs()[1] = nullptr;
  EXPECT_EQ(fi_sendv(client.ep.get(), source.iov(), source.descs(), source.count(), 0, nullptr),
            -FI_EINVAL);
}

TEST_F(BadPost, ReceiveWithoutADescriptor) {
  std::string bytes = blank(8);
  EXPECT_EQ(fi_recv(server.ep.get(), bytes.data(), bytes.size(), nullptr, 0, nullptr), -FI_EINVAL);
}

TEST_F(BadPost, InjectAboveTheInjectSize) {
  const std::size_t size = client.info->tx_attr->inject_size + 1;
  Pieces source(*client.domain, pattern(size), {size});
  const fi_msg send = source.message(nullptr);
  EXPECT_EQ(fi_inject(client.ep.get(), source.iov()->iov_base, size, 0), -FI_EMSGSIZE);
  EXPECT_EQ(fi_sendmsg(client.ep.get(), &send, FI_INJECT), -FI_EMSGSIZE);
}

TEST_F(BadPost, MorePiecesThanTheLimit) {
  const std::vector<std::size_t> sizes(client.info->tx_attr->iov_limit + 1, 300);
  Pieces source(*client.domain, pattern(sizes.size() * 300), sizes);
  Pieces target(*server.domain, blank(sizes.size() * 300), sizes);
  EXPECT_EQ(fi_sendv(client.ep.get(), source.iov(), source.descs(), source.count(), 0, nullptr),
            -FI_EINVAL);
  EXPECT_EQ(fi_recvv(server.ep.get(), target.iov(), target.descs(), target.count(), 0, nullptr),
            -FI_EINVAL);
}

TEST_F(BadPost, LengthsThatWouldWrap) {
  Buffer& source = client.buffer(1000);
  for (const std::size_t size :
       {client.info->ep_attr->max_msg_size + 1, (std::size_t{1} << 32U) + 1000}) {
    EXPECT_EQ(fi_send(client.ep.get(), source.data(), size, source.desc(), 0, nullptr),
              -FI_EMSGSIZE);
  }
  const std::array<iovec, 2> pieces{{{source.data(), SIZE_MAX}, {source.data(), 2}}};
  std::array<void*, 2> descs{source.desc(), source.desc()};
  EXPECT_EQ(fi_sendv(client.ep.get(), pieces.data(), descs.data(), pieces.size(), 0, nullptr),
            -FI_EMSGSIZE);
}

TEST(Post, NeedsAnEnabledEndpointAndSendsAConnectedOne) {
  Side side;
  Buffer& bytes = side.buffer(8);
  EXPECT_EQ(fi_recv(side.ep.get(), bytes.data(), 8, bytes.desc(), 0, nullptr), -FI_EOPBADSTATE);
  EXPECT_EQ(fi_send(side.ep.get(), bytes.data(), 8, bytes.desc(), 0, nullptr), -FI_EOPBADSTATE);
  must(fi_enable(side.ep.get()));
  const ssize_t early = fi_send(side.ep.get(), bytes.data(), 8, bytes.desc(), 0, nullptr);
  EXPECT_TRUE(early == -FI_ENOTCONN || early == -FI_EOPBADSTATE) << early;
  side.ep.reset();
  EXPECT_TRUE(stays_empty(*side.tx));
}

}  // namespace
}  // namespace ndverbs::test
