#include <gtest/gtest.h>

#include <cstdlib>
#include <thread>

#include "fabric/fixture/connection.hpp"
#include "support/card.hpp"
#include "support/child.hpp"
#include "support/log.hpp"

namespace ndverbs::test {
namespace {

void post_receives(Side& side, std::size_t count) {
  for (std::size_t number = 0; number < count; ++number) {
    side.post_receive(64, number);
  }
}

void expect_one_shutdown(const Side& side) {
  EXPECT_EQ(await_event(*side.eq, FI_SHUTDOWN).source, &side.ep->fid);
  EXPECT_TRUE(stays_empty(*side.eq));
}

struct Shutdown : testing::Test, Pair {};

TEST_F(Shutdown, TellsBothEndsOnceAndCancelsTheirReceives) {
  post_receives(client, 3);
  post_receives(server, 5);
  must(fi_shutdown(client.ep.get(), 0));
  expect_cancelled(*client.rx, 0, 3);
  await_event(*server.eq, FI_SHUTDOWN);
  must(fi_shutdown(server.ep.get(), 0));
  expect_cancelled(*server.rx, 0, 5);
  expect_one_shutdown(client);
  EXPECT_TRUE(stays_empty(*server.eq));
  client.ep.reset();
  server.ep.reset();
  EXPECT_TRUE(stays_empty(*client.rx));
  EXPECT_TRUE(stays_empty(*server.rx));
}

TEST_F(Shutdown, FromBothEndsAtOnceAndTwice) {
  for (const Side* side : {&server, &client, &server, &client}) {
    EXPECT_EQ(fi_shutdown(side->ep.get(), 0), 0);
  }
  expect_one_shutdown(client);
  expect_one_shutdown(server);
}

TEST_F(Shutdown, CloseCancelsEveryReceiveOfAFullQueue) {
  const std::size_t depth = server.info->rx_attr->size;
  post_receives(server, depth);
  server.ep.reset();
  expect_cancelled(*server.rx, 0, depth);
  EXPECT_TRUE(stays_empty(*server.eq));
  expect_one_shutdown(client);
}

TEST_F(Shutdown, CloseKeepsCompletionsThatWereNotRead) {
  server.post_receive(64, 0);
  server.post_receive(64, 1);
  client.post_send("first");
  await_success(*client.tx);
  client.ep.reset();
  await_event(*server.eq, FI_SHUTDOWN);
  server.ep.reset();
  EXPECT_EQ(await_success(*server.rx).len, 5U);
  expect_cancelled(*server.rx, 1, 1);
}

TEST_F(Shutdown, CloseLeavesNoEventThatNamesTheEndpoint) {
  must(fi_shutdown(client.ep.get(), 0));
  await_event(*server.eq, FI_SHUTDOWN);
  client.ep.reset();
  EXPECT_TRUE(stays_empty(*client.eq));
}

TEST_F(Shutdown, LaterPostsFailOrAreCancelledButAreNeverLost) {
  must(fi_shutdown(client.ep.get(), 0));
  Buffer& bytes = client.buffer(1000);
  const ssize_t sent = fi_send(client.ep.get(), bytes.data(), 1000, bytes.desc(), 0, context(0));
  const ssize_t received =
      fi_recv(client.ep.get(), bytes.data(), 1000, bytes.desc(), 0, context(0));
  for (const auto& [result, queue] :
       {std::pair{sent, client.tx.get()}, {received, client.rx.get()}}) {
    EXPECT_NE(result, -FI_EAGAIN) << "a program would try for ever";
    EXPECT_NE(result, -FI_EOTHER);
    expect_cancelled(*queue, 0, result == 0 ? 1 : 0);
  }
}

TEST(Close, CancelsReceivesOfAnEndpointThatNeverConnected) {
  Side side;
  must(fi_enable(side.ep.get()));
  post_receives(side, 4);
  side.ep.reset();
  expect_cancelled(*side.rx, 0, 4);
}

TEST(Close, IsSafeAtEachStepOfConnecting) {
  for (int round = 0; round < 24; ++round) {
    const int step = round % 4;
    const Listener listener;
    Side client(listener.address());
    must(fi_enable(client.ep.get()));
    client.post_receive(8);
    client.connect();
    std::optional<Side> server;
    if (step >= 1) {
      server.emplace(listener.next_request().info);
    }
    if (step >= 2) {
      server->accept();
    }
    if (step >= 3) {
      await_event(*client.eq, FI_CONNECTED);
    }
    client.ep.reset();
    EXPECT_EQ(next_completion(*client.rx).err, FI_ECANCELED);
    if (step >= 2) {
      const Event event = next_event(*server->eq);
      EXPECT_TRUE(event.error != 0 ||
                  (event.kind == FI_CONNECTED && next_event(*server->eq).kind == FI_SHUTDOWN));
    }
  }
}

TEST(Close, ObjectsInUseAreBusyAndStayUsable) {
  Pair pair;
  for (fid* object :
       {&pair.client.tx->fid, &pair.client.rx->fid, &pair.client.eq->fid, &pair.client.domain->fid,
        &pair.client.fabric->fid, &pair.listener.eq->fid, &pair.listener.fabric->fid}) {
    EXPECT_EQ(fi_close(object), -FI_EBUSY) << "class " << object->fclass;
  }
  expect_delivery(pair.client, pair.server);
}

constexpr std::size_t kLastMessageSize = 3U << 20U;

TEST(Close, CompletedSendStillArrives) {
  for (const std::size_t size : {std::size_t{1}, std::size_t{70'000}, kLastMessageSize}) {
    Pair pair;
    const Buffer& target = pair.server.post_receive(size);
    pair.client.post_send(pattern(size));
    await_success(*pair.client.tx);
    pair.client.ep.reset();
    EXPECT_EQ(await_success(*pair.server.rx).len, size);
    EXPECT_TRUE(target.view() == pattern(size));
    expect_one_shutdown(pair.server);
  }
}

TEST(OwnCard, MayFinishItsDisconnectThoughEverythingIsClosedAtOnce) {
  if (delegated_to_child(on_card("iwarp-card"))) return;
  EXPECT_FALSE(Log([] { const Pair pair; }).has_line({"Disconnect was cancelled"}));
}

TEST(OwnCard, WhoseDisconnectStallsHasReleasedTheBuffersWhenACloseReturns) {
  if (delegated_to_child(on_card("stalled-disconnect"))) return;
  Pair pair;
  post_receives(pair.client, 3);
  EXPECT_TRUE(Log([&] { pair.client.ep.reset(); }).has_line({"Disconnect was cancelled"}));
  expect_cancelled(*pair.client.rx, 0, 3);
  await_event(*pair.server.eq, FI_SHUTDOWN);
  EXPECT_TRUE(stays_empty(*pair.client.rx));
}

TEST(Overrun, FailsTheReceiveAndTouchesNothingPastIt) {
  for (const auto& [capacity, size] : {std::pair{0U, 1U}, {1023U, 1024U}, {100'000U, 1U << 20U}}) {
    SCOPED_TRACE(size);
    Pair pair;
    // The region goes on past the receive, so only the receive's length protects the rest.
    Buffer& target = pair.server.buffer(size);
    must(fi_recv(pair.server.ep.get(), target.data(), capacity, target.desc(), 0, context(7)));
    const Buffer& next = pair.server.post_receive(size, 8);
    pair.client.post_send(pattern(size), 9);

    const fi_cq_err_entry failure = next_completion(*pair.server.rx);
    EXPECT_EQ(failure.op_context, context(7));
    EXPECT_EQ(failure.err, FI_EIO);
    const std::string text =
        fi_cq_strerror(pair.server.rx.get(), failure.prov_errno, failure.err_data, nullptr, 0);
    EXPECT_TRUE(text.starts_with("ND_DATA_OVERRUN") || text.starts_with("ND_BUFFER_OVERFLOW"))
        << text;
    expect_cancelled(*pair.server.rx, 8, 1);
    expect_one_shutdown(pair.server);
    EXPECT_TRUE(target.is_blank_from(capacity));
    EXPECT_TRUE(next.is_blank_from(0));
    // On iWARP the send may have succeeded already.
    EXPECT_EQ(next_completion(*pair.client.tx).op_context, context(9));
    expect_one_shutdown(pair.client);
  }
}

// A connection to a second process, which runs `peer` and then waits to be killed.
class RemotePeer : public testing::Test {
 protected:
  // In the peer's process this function never returns.
  Side& connect_to(const std::function<void(Side&)>& peer) {
    if (const auto address = child_argument()) {
      const std::size_t space = address->find(' ');
      const Info server = peer_info(address->substr(0, space), address->substr(space + 1));
      Side client(local_info({}, "127.0.0.2"));  // RoCE gives an address to one process.
      must(fi_connect(client.ep.get(), server->dest_addr, nullptr, 0));
      await_event(*client.eq, FI_CONNECTED);
      client.post_send("hello");
      await_success(*client.tx);
      peer(client);
      std::this_thread::sleep_for(std::chrono::milliseconds(kTimeoutMs));
      std::_Exit(EXIT_FAILURE);
    }
    const Listener listener;
    process_ = start_child(listener.address().host + " " + listener.address().port);
    Side& server = server_.emplace(listener.next_request().info);
    must(fi_enable(server.ep.get()));
    server.post_receive(5);
    const Buffer& last = server.post_receive(kLastMessageSize);
    last_message_ = last.view();
    server.accept();
    await_event(*server.eq, FI_CONNECTED);
    await_success(*server.rx);
    return server;
  }

  Process& process() { return *process_; }
  // The buffer of a receive that is already posted, with context(0).
  [[nodiscard]] std::string_view last_message() const { return last_message_; }

 private:
  std::unique_ptr<Process> process_;
  std::optional<Side> server_;
  std::string_view last_message_;
};

// Posts sends to a peer that takes none, until the queue is full. Returns how many.
std::size_t fill_send_queue(Side& side) {
  Buffer& source = side.buffer(4U << 20U);
  std::size_t count = 0;
  ssize_t result = 0;
  while ((result = fi_send(side.ep.get(), source.data(), source.size(), source.desc(), 0,
                           context(count))) == 0) {
    ++count;
  }
  EXPECT_EQ(result, -FI_EAGAIN);
  EXPECT_GE(count, side.info->tx_attr->size);
  return count;
}

void expect_each_send_ends_once(fid_cq& queue, std::size_t count) {
  int last_error = 0;
  for (std::size_t number = 0; number < count; ++number) {
    const fi_cq_err_entry entry = next_completion(queue);
    ASSERT_EQ(entry.op_context, context(number));
    ASSERT_TRUE(last_error == 0 || entry.err == FI_ECANCELED) << number << ": " << entry.err;
    last_error = entry.err;
  }
  EXPECT_EQ(last_error, FI_ECANCELED);
  EXPECT_TRUE(stays_empty(queue));
}

TEST_F(RemotePeer, CompletedSendArrivesThoughTheSenderClosesAndExits) {
  const Side& server = connect_to([](Side& client) {
    client.post_send(pattern(kLastMessageSize));
    await_success(*client.tx);
    client.ep.reset();
    std::_Exit(EXIT_SUCCESS);
  });
  process().wait();
  await_success(*server.rx);
  EXPECT_TRUE(last_message() == pattern(kLastMessageSize));
  expect_one_shutdown(server);
}

TEST_F(RemotePeer, DeathGivesOneShutdownAndEndsEachOperationOnce) {
  Side& server = connect_to([](Side&) {});
  process().freeze();
  const std::size_t sends = fill_send_queue(server);
  process().kill();
  expect_one_shutdown(server);
  must(fi_shutdown(server.ep.get(), 0));
  expect_cancelled(*server.rx, 0, 1);
  expect_each_send_ends_once(*server.tx, sends);
  EXPECT_TRUE(stays_empty(*server.eq));
}

// The peer stays frozen for longer than a case may take, so a call that waited for it would fail
// the case.
TEST_F(RemotePeer, FrozenPeerBlocksNeitherSendNorShutdown) {
  Side& server = connect_to([](Side&) {});
  process().freeze();
  const std::size_t sends = fill_send_queue(server);
  must(fi_shutdown(server.ep.get(), 0));
  expect_cancelled(*server.rx, 0, 1);
  expect_each_send_ends_once(*server.tx, sends);
}

TEST_F(RemotePeer, FrozenPeerDoesNotBlockClose) {
  Side& server = connect_to([](Side&) {});
  process().freeze();
  const std::size_t sends = fill_send_queue(server);
  server.ep.reset();
  expect_cancelled(*server.rx, 0, 1);
  expect_each_send_ends_once(*server.tx, sends);
}

}  // namespace
}  // namespace ndverbs::test
