// The adapter against a peer that is played byte by byte.
#include "soft/nd/foreign_peer.hpp"

#include "support/log.hpp"

namespace ndverbs::test {
namespace {

// Our end has connected to a peer, which has read the MPA Request.
struct OutgoingCall {
  OutgoingCall() { expect_to_hear(peer, mpa_request("1002 0004 8010 4010")); }

  TcpSocket connect_to_peer() {
    end.begin_connect(address_of("127.0.0.1", static_cast<std::uint16_t>(std::stoi(port.port()))));
    return port.accept();
  }

  Host host;
  End end{host};
  TcpSocket port = TcpSocket::listening();
  TcpSocket peer = connect_to_peer();
};

// A peer connects to our end.
struct IncomingCall {
  explicit IncomingCall(const Environment& settings = {}) : host(settings) {}

  void accept() { accept_caller(peer, listening, end); }

  Host host;
  End end{host};
  Listening listening{host};
  TcpSocket peer = caller_of(listening);
};

// Our end began to close after `start`. The clock excuses a FIN that came while this thread
// stalled.
void expect_no_early_fin(const TcpSocket& peer, os::Clock::time_point start) {
  if (!becomes_readable(peer.handle(), 20)) return;
  EXPECT_GE(os::Clock::now() - start, std::chrono::milliseconds(100))
      << "a FIN so soon can overtake the last frame in siw";
}

TEST(ForeignResponder, MaySendBehindItsReplyAndGetsEmptyWritesUntilItListens) {
  OutgoingCall call;
  const Memory& into = call.end.receive(1, 5);
  say(call.peer, mpa_reply("1002 0004 8010 8010") + hello_send());
  EXPECT_OK(call.end.step.wait());
  call.end.begin_complete();
  expect_to_hear(call.peer, empty_write() + empty_read() + empty_write());
  say(call.peer, empty_response());
  EXPECT_OK(call.end.step.wait());
  EXPECT_EQ(call.end.await(1), (Dones{{1, spi::kSuccess, 5}}));
  EXPECT_EQ(into.bytes, text("hello"));
}

TEST(ForeignResponder, ThatClosesWithoutAWordIsTriedWithTheFirstRevision) {
  OutgoingCall call;
  call.peer.close();
  const TcpSocket second = call.port.accept();
  expect_to_hear(second, mpa_request("0001 0000"));
  say(second, mpa_reply("0001 0002 6f6b"));
  EXPECT_OK(call.end.step.wait());
  EXPECT_EQ(call.end.private_data(), text("ok"));
  call.end.begin_complete();
  EXPECT_OK(call.end.step.wait());
  expect_to_hear(second, empty_write());
}

TEST(ForeignResponder, ThatSpeaksAnotherProtocolIsNamed) {
  OutgoingCall call;
  const Log log([&] {
    say(call.peer, text("SSH-2.0\r\n"));
    EXPECT_STATUS(call.end.step.wait(), spi::kConnectionRefused);
  });
  EXPECT_TRUE(log.has_line({call.port.port(), "does not speak iWARP"}));
}

TEST(ForeignInitiator, ThatWantsMarkersIsRejected) {
  const IncomingCall call;
  const Log log([&] {
    const auto start = os::Clock::now();
    say(call.peer, mpa_request("8001 0000"));
    expect_to_hear(call.peer, mpa_reply("2001 0000"));
    expect_no_early_fin(call.peer, start);
  });
  EXPECT_TRUE(log.has_line({"MPA markers", "iw_ooo", "markers_enabled"}));
}

TEST(ForeignInitiator, ThatUsesAnOperationWeLackIsToldAndTheLogNamesIt) {
  const std::pair<const char*, const char*> cases[] = {
      {"0012 4144 00000007 00000000 00000001 00000000", "Send with Invalidate"},
      {"001a 4148", "immediate data (RFC 7306)"},
      {"0046 414a", "atomic operation (RFC 7306)"},
      {"0012 414c", "unexpected opcode"}};
  for (const auto& [fpdu, name] : cases) {
    IncomingCall call;
    call.accept();
    const Log log([&, fpdu = fpdu] {
      say(call.peer, hex(fpdu));
      EXPECT_OK(call.end.disconnected.wait());
    });
    EXPECT_TRUE(log.has_line({name}));
    EXPECT_EQ(text(call.peer.read(4).substr(2)), hex("4147"));
  }
}

TEST(ForeignInitiator, ThatStaysSilentIsDropped) {
  const IncomingCall call(setting("NDVERBS_SOFT_TIMEOUT_MS", "100"));
  say(call.peer, text("MPA ID"));
  expect_close(call.peer);
}

TEST(ForeignInitiator, HearsOurFirstSendAfterItsOwnOrAfterTheGrace) {
  IncomingCall waiting(setting("NDVERBS_FIRST_SEND_GRACE_MS", "never"));
  IncomingCall greeted;
  for (IncomingCall* const call : {&waiting, &greeted}) {
    call->accept();
    call->end.send(1, text("hello"));
  }
  expect_to_hear(greeted.peer, hello_send());
  EXPECT_FALSE(becomes_readable(waiting.peer.handle(), 0));
  say(waiting.peer, empty_write());
  expect_to_hear(waiting.peer, hello_send());
}

TEST(ForeignInitiator, ThatLeavesBeforeItsFirstFpduCancelsEachDeferredRequestOnce) {
  IncomingCall call(setting("NDVERBS_FIRST_SEND_GRACE_MS", "never"));
  call.accept();
  call.end.send(1, text("a"));
  call.end.send(2, text("b"), spi::kOpSilentSuccess);
  call.peer.close();
  EXPECT_OK(call.end.disconnected.wait());
  EXPECT_EQ(call.end.drain(), (Dones{{1, spi::kCanceled}, {2, spi::kCanceled}}));
}

TEST(ForeignInitiator, GetsOurFinOnlyAfterItHasAnsweredTheClosingRead) {
  IncomingCall call;
  call.accept();
  say(call.peer, empty_write());
  call.end.send(1, text("hello"));
  expect_to_hear(call.peer, hello_send());
  const auto start = os::Clock::now();
  call.end.connector.reset();
  expect_to_hear(call.peer, empty_read());
  expect_no_early_fin(call.peer, start);
  say(call.peer, empty_response());
  expect_close(call.peer);
}

TEST(ForeignInitiator, ThatHasFrozenBlocksNoCall) {
  auto call = std::make_unique<IncomingCall>();
  call->accept();
  say(call->peer, empty_write());
  const spi::Sge sge = call->host.memory(Data(4 << 20)).sge();
  for (std::uintptr_t number = 0; number < 16; ++number) {
    EXPECT_OK(call->end.queues->Send(tag(number), &sge, 1, 0));
  }
  EXPECT_OK(call->end.connector->Disconnect(nullptr));
  const Dones done = call->end.drain();
  ASSERT_EQ(done.size(), 16U);
  EXPECT_EQ(done.back(), (Done{15, spi::kCanceled}));
  const TcpSocket frozen = std::move(call->peer);
  call.reset();
}

}  // namespace
}  // namespace ndverbs::test
