// iWARP's rule that the side that connected sends first, as a peer on the wire sees it. Whichever
// of the provider and the adapter keeps the rule, a program sees the same.
#include <gtest/gtest.h>

#include <chrono>

#include "fabric/fixture/iwarp_peer.hpp"
#include "support/process.hpp"

namespace ndverbs::test {
namespace {

constexpr const char* kGraceSetting = "NDVERBS_FIRST_SEND_GRACE_MS";
constexpr const char* kDefaultGrace = "";

// A connection that we accepted, from a peer that has sent no FPDU yet.
struct Accepted {
  explicit Accepted(const char* grace = "never", const Options& options = {.hints = with_rma})
      : setting(kGraceSetting, grace),
        listener(local_info(options.hints)),
        peer(listener, with_length("")),
        server(listener.next_request().info, options) {
    must(fi_enable(server.ep.get()));
    server.post_receive(5, 100);
    server.accept();
    peer.read_mpa_frame();
    await_event(*server.eq, FI_CONNECTED);
  }

  bool acceptor_has_sent(int milliseconds = kQuietMs) const {
    return becomes_readable(peer.socket.handle(), milliseconds);
  }
  std::string next_payload() const { return peer.read_fpdu().value().payload; }

  ScopedVariable setting;
  Listener listener;
  IwarpPeer peer;
  Side server;
};

// The server sends at once, to a peer that drops any connection whose acceptor sends first.
bool strict_peer_gets_the_send(const char* grace) {
  Accepted accepted(grace);
  accepted.server.post_send("welcome");
  if (accepted.acceptor_has_sent(400)) return false;
  accepted.peer.send_message("hello");
  return accepted.next_payload() == "welcome";
}

TEST(FirstSend, StrictPeerKeepsTheConnectionOnlyIfSendsAreDeferred) {
  EXPECT_TRUE(strict_peer_gets_the_send("never"));
  EXPECT_TRUE(strict_peer_gets_the_send("60000"));
  EXPECT_FALSE(strict_peer_gets_the_send("0"));
}

TEST(FirstSend, SilentPeerGetsTheSendAfterTheGrace) {
  const auto start = std::chrono::steady_clock::now();
  Accepted accepted(kDefaultGrace);
  accepted.server.post_send("welcome");
  EXPECT_EQ(accepted.next_payload(), "welcome");  // The program makes no call meanwhile.
  EXPECT_GE(std::chrono::steady_clock::now() - start, std::chrono::milliseconds(230));
  await_success(*accepted.server.tx);
}

TEST(FirstSend, WriteThatLeavesNoCompletionStillReleasesDeferredSends) {
  Accepted accepted(kDefaultGrace);
  accepted.server.post_send("welcome");
  accepted.peer.write_to(accepted.server.buffer(5, FI_REMOTE_WRITE).remote(), "hello");
  EXPECT_EQ(accepted.next_payload(), "welcome");
}

TEST(FirstSend, DeferredOperationsLeaveInOrderWithInjectedDataCopied) {
  Accepted accepted;
  Side& server = accepted.server;
  std::string bytes = "one";
  must(fi_inject(server.ep.get(), bytes.data(), 3, 0));
  bytes = "two";
  must(fi_inject_write(server.ep.get(), bytes.data(), 3, 0, 0x1000, 1));
  bytes = "bad";
  server.post_write(pattern(400), {0x1000, 400, 1}, 0);
  Pieces source(*server.domain, pattern(500), {200, 300});
  {
    // The arrays are the program's again once the call returns.
    std::vector<iovec> pieces(source.iov(), source.iov() + 2);
    must(fi_sendv(server.ep.get(), pieces.data(), source.descs(), 2, 0, context(1)));
    pieces.assign(2, {});
  }
  EXPECT_TRUE(stays_empty(*server.tx));
  EXPECT_FALSE(accepted.acceptor_has_sent());

  accepted.peer.send_message("hello");
  for (const std::string& expected :
       {std::string("one"), std::string("two"), pattern(400), pattern(500)}) {
    EXPECT_EQ(accepted.next_payload(), expected);  // The program has read neither queue since.
  }
  server.post_send("after", 2);
  EXPECT_EQ(accepted.next_payload(), "after");
  for (std::size_t number = 0; number < 3; ++number)
    EXPECT_EQ(await_success(*server.tx).op_context, context(number));
  EXPECT_EQ(await_success(*server.rx).op_context, context(100));
  EXPECT_EQ(server.buffers[0].view(), "hello");
}

TEST(FirstSend, DeferralEndsWhenTheProgramItselfTakesTheFirstMessage) {
  Accepted accepted("never", {.wait = FI_WAIT_NONE});
  accepted.server.post_send("welcome");
  accepted.peer.send_message("hello");
  EXPECT_EQ(poll_completion(*accepted.server.rx).len, 5U);
  EXPECT_EQ(accepted.next_payload(), "welcome");
}

TEST(FirstSend, DeferralEndsInADomainWithoutLocks) {
  Accepted accepted(
      "never", {.hints = [](fi_info& hints) { hints.domain_attr->threading = FI_THREAD_DOMAIN; }});
  for (std::size_t number = 0; number < 40; ++number) {
    if (number == 20) accepted.peer.send_message("hello");
    accepted.server.post_send(std::to_string(number), number);
  }
  for (std::size_t number = 0; number < 40; ++number) {
    EXPECT_EQ(await_success(*accepted.server.tx).op_context, context(number));
    EXPECT_EQ(accepted.next_payload(), std::to_string(number));
  }
}

TEST(FirstSend, EndpointsThatShareQueuesAreReleasedEachByItsOwnPeer) {
  const Options options{
      .hints = [](fi_info& hints) { hints.ep_attr->rx_ctx_cnt = FI_SHARED_CONTEXT; }};
  const ScopedVariable setting(kGraceSetting, "never");
  const Listener listener(local_info(options.hints));
  Host server(local_info(options.hints));
  Buffer& target = server.buffer(8);
  Fid<fid_ep> shared;
  must(fi_srx_context(server.domain.get(), server.info->rx_attr, Out(shared), nullptr));
  std::deque<IwarpPeer> peers;
  std::vector<Fid<fid_ep>> endpoints;
  for (int count = 0; count < 3; ++count) {
    const IwarpPeer& peer = peers.emplace_back(listener, with_length(""));
    fid_ep* endpoint =
        endpoints.emplace_back(server.open_endpoint(*listener.next_request().info)).get();
    must(fi_ep_bind(endpoint, &shared->fid, 0));
    must(fi_recv(shared.get(), target.data(), 8, target.desc(), 0, nullptr));
    must(fi_accept(endpoint, nullptr, 0));
    peer.read_mpa_frame();
    await_event(*server.eq, FI_CONNECTED);
    must(fi_inject(endpoint, "welcome", 7, 0));
  }
  for (IwarpPeer& peer : peers) {
    EXPECT_FALSE(becomes_readable(peer.socket.handle(), kQuietMs));
    peer.send_message("hello");
    EXPECT_EQ(peer.read_fpdu().value().payload, "welcome");
  }
  for (int count = 0; count < 3; ++count) await_success(*server.rx);
}

TEST(FirstSend, FullQueueOfDeferredSendsSaysTryAgain) {
  Accepted accepted("never", {.hints = [](fi_info& hints) { hints.tx_attr->size = 4; }});
  for (std::size_t number = 0; number < 4; ++number) accepted.server.post_send("wait", number);
  EXPECT_EQ(fi_inject(accepted.server.ep.get(), "more", 4, 0), -FI_EAGAIN);
  accepted.peer.send_message("hello");
  for (std::size_t number = 0; number < 4; ++number)
    EXPECT_EQ(await_success(*accepted.server.tx).op_context, context(number));
}

TEST(FirstSend, EveryEndOfTheConnectionCancelsEachDeferredOperationOnce) {
  const std::vector<std::function<void(Accepted&)>> endings = {
      [](Accepted& accepted) { must(fi_shutdown(accepted.server.ep.get(), 0)); },
      [](Accepted& accepted) { accepted.server.ep.reset(); },
      [](Accepted& accepted) { accepted.peer.socket.close(); },
      [](Accepted& accepted) { accepted.peer.send_message("longer than its receive"); },
  };
  for (const auto& end : endings) {
    Accepted accepted;
    accepted.server.post_send("wait", 0);
    accepted.server.post_read(8, {0x1000, 8, 1}, 1);
    must(fi_inject(accepted.server.ep.get(), "silent", 6, 0));
    accepted.server.post_send(pattern(1000), 2);
    end(accepted);
    expect_cancelled(*accepted.server.tx, 0, 3);
    accepted.server.ep.reset();
    EXPECT_TRUE(stays_empty(*accepted.server.tx));
  }
}

TEST(FirstSend, SideThatConnectedDefersNothing) {
  const ScopedVariable setting(kGraceSetting, "never");
  Pair pair;
  expect_delivery(pair.client, pair.server);
  expect_delivery(pair.server, pair.client);
}

}  // namespace
}  // namespace ndverbs::test
