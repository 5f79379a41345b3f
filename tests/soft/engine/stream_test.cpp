#include "soft/engine/stream_rig.hpp"
#include "soft/iwarp_frames.hpp"

namespace ndverbs::test {
namespace {

using namespace std::chrono_literals;
using iwarp::Fault;

constexpr iwarp::MpaParams kWithCrc{.crc = true, .ord = 4};

TEST(Stream, WritesTheStandardFpdus) {
  StreamRig rig;
  rig.send(1, text("hello"));
  EXPECT_EQ(rig.output(), hello_send());
  rig.send(2, Data(105), spi::kOpSolicitEvent);
  EXPECT_EQ(rig.output(), hex("007a 0145 00000000 00000000 00000002 00000000") + Data(104 + 4) +
                              hex("0013 4145 00000000 00000000 00000002 00000068") + Data(8));
  rig.write(3, text("abcd"), 0x1122334455667788, 0xa1b2c3d4);
  EXPECT_EQ(rig.output(), hex("0012 c140 a1b2c3d4 1122334455667788 61626364 00000000"));
  rig.read(4, 0x105, 0x1122334455667788, 0xa1b2c3d4);
  EXPECT_EQ(rig.output(), hex("002e 4141 00000000 00000001 00000001 00000000 00000001"
                              "0000000000000000 00000105 a1b2c3d4 1122334455667788 00000000"));
  EXPECT_EQ(rig.done(), (Dones{{1}, {2}, {3}}));
}

// Every kind of message, in one FPDU and in several, with every amount of padding.
struct Conversation {
  Conversation() {
    from.send(1, pattern(209, 1));
    from.write(2, pattern(110, 2), target.address(), target.key);
    from.send(3, {});
    from.post({tag(4), spi::RequestType::kRead, 0, source.address(), source.key},
              {sink.sge(0, 50), sink.sge(50, 61)});
    from.send(5, pattern(4, 5));
  }

  void expect_finished() {
    EXPECT_EQ(to.fault(), Fault::kNone);
    EXPECT_EQ(from.fault(), Fault::kNone);
    const Region& late = to.receive(13, 4);
    EXPECT_EQ(to.done(), (Dones{{11, spi::kSuccess, 209}, {12}, {13, spi::kSuccess, 4}}));
    EXPECT_EQ(from.done(), (Dones{{1}, {2}, {3}, {4}, {5}}));
    EXPECT_TRUE(first.bytes == pattern(209, 1) && target.bytes == pattern(110, 2) &&
                sink.bytes == source.bytes && late.bytes == pattern(4, 5));
  }

  StreamRig from{kWithCrc};
  StreamRig to{kWithCrc};
  Region& first = to.receive(11, 209);
  Region& second = to.receive(12, 0);
  Region& target = to.region(Data(110));
  Region& source = to.region(pattern(111, 4));
  Region& sink = from.region(Data(111));
};

constexpr std::size_t kConversationBytes = 540;

TEST(Stream, InputMayBeSplitAtEveryByte) {
  for (std::size_t split = 0; split <= kConversationBytes && !HasFailure(); ++split) {
    Conversation talk;
    const auto pass = [split](StreamRig& from, StreamRig& to) {
      const Data bytes = from.output();
      const std::size_t at = std::min(split, bytes.size());
      to.input(soft::ConstBytes(bytes).first(at));
      to.input(soft::ConstBytes(bytes).subspan(at));
      return bytes.size();
    };
    EXPECT_EQ(pass(talk.from, talk.to), kConversationBytes);
    pass(talk.to, talk.from);
    talk.expect_finished();
  }
}

TEST(Stream, TheSocketMayTakeAnyNumberOfBytesAtATime) {
  for (std::size_t room = 1; room <= kConversationBytes && !HasFailure(); ++room) {
    Conversation talk;
    for (std::size_t turn = 0; turn <= 2 * kConversationBytes / room + 1; ++turn) {
      talk.to.input(talk.from.output(room));
      talk.from.input(talk.to.output(room));
    }
    talk.expect_finished();
  }
}

TEST(Stream, WithTheCrcOnNoFlippedBitGivesWrongData) {
  StreamRig sender(kWithCrc);
  sender.send(1, text("hello"));
  const Data fpdu = sender.output();
  for (std::size_t bit = 0; bit < 8 * fpdu.size(); ++bit) {
    StreamRig rig(kWithCrc);
    rig.receive(1, 5);
    Data damaged = fpdu;
    damaged[bit / 8] ^= std::byte{1} << (bit % 8);
    rig.input(damaged + Data(70'000));
    EXPECT_NE(rig.fault(), Fault::kNone) << bit;
    for (const Done& done : rig.done()) EXPECT_NE(done.status, spi::kSuccess) << bit;
  }
}

TEST(Stream, ASendCompletesOnlyWhenItsLastByteIsWritten) {
  StreamRig rig;
  rig.send(1, text("hello"));
  rig.send(2, text("again"));
  rig.output(2 * hello_send().size() - 1);
  EXPECT_EQ(rig.done(), (Dones{{1}}));
  rig.output();
  EXPECT_EQ(rig.done(), (Dones{{2}}));
}

TEST(Stream, LongPayloadsAreReadStraightIntoTheirBuffers) {
  StreamRig from(kPlainParams, 65536);
  StreamRig to;
  for (std::uint32_t seed = 0; seed < 2; ++seed) {
    to.placed_directly = 0;
    const Region& into = to.receive(1, 1'000'000);
    from.send(2, pattern(1'000'000, seed));
    to.input(from.output(100));
    exchange(from, to);
    EXPECT_TRUE(into.bytes == pattern(1'000'000, seed));
    EXPECT_GT(to.placed_directly, 970'000U);
  }
}

TEST(Stream, AReceiveMayBePostedAtAnyPointInItsMessage) {
  StreamRig from;
  from.send(1, pattern(150));
  const Data bytes = from.output();
  for (std::size_t split = 0; split <= bytes.size(); ++split) {
    StreamRig to;
    to.input(soft::ConstBytes(bytes).first(split));
    const Region& into = to.receive(1, 150);
    to.input(soft::ConstBytes(bytes).subspan(split));
    ASSERT_EQ(to.done(), (Dones{{1, spi::kSuccess, 150}})) << split;
    ASSERT_EQ(into.bytes, pattern(150));
    ASSERT_EQ(to.queues.placer().unexpected_bytes(), 0U);
  }
}

TEST(StreamStart, AnInitiatorRepeatsAnEmptyWriteEverMoreRarelyUntilItsRtrReadIsAnswered) {
  StreamRig rig({.sends_rtr_write = true, .sends_rtr_read = true, .ord = 1});
  EXPECT_EQ(rig.output(), empty_write() + empty_read());
  for (const auto due : {20ms, 60ms, 140ms}) {
    EXPECT_FALSE(rig.stream.established());
    ASSERT_EQ(rig.stream.deadline(), soft::Time{} + due);
    rig.stream.on_deadline(rig.stream.deadline());
    EXPECT_EQ(rig.output(), empty_write());
  }
  // An early message shows that the peer can send, but not that it listens.
  rig.input(hello_send());
  EXPECT_TRUE(rig.stream.established());
  EXPECT_NE(rig.stream.deadline(), soft::kNever);
  rig.input(empty_response());
  EXPECT_EQ(rig.stream.deadline(), soft::kNever);
  EXPECT_EQ(rig.done(), Dones{});
}

TEST(StreamStart, AResponderSendsNothingBeforeTheFirstFpdu) {
  StreamRig rig({.role = iwarp::Role::kResponder, .peer_to_peer = true}, 128, 250ms);
  rig.send(1, text("hello"));
  EXPECT_EQ(rig.output(), Data{});
  EXPECT_FALSE(rig.stream.established());
  EXPECT_EQ(rig.stream.deadline(), soft::kNever);
  rig.input(empty_read());
  EXPECT_TRUE(rig.stream.established());
  EXPECT_EQ(rig.output(), empty_response() + hello_send());
}

TEST(StreamStart, OutsidePeerToPeerModeTheFirstSendWaitEndsAfterTheGrace) {
  const iwarp::MpaParams params{.role = iwarp::Role::kResponder};
  StreamRig patient(params, 128, 250ms);
  patient.send(1, text("hello"));
  EXPECT_TRUE(patient.stream.established());
  EXPECT_EQ(patient.output(), Data{});
  ASSERT_EQ(patient.stream.deadline(), soft::Time{} + 250ms);
  patient.stream.on_deadline(patient.stream.deadline());
  EXPECT_EQ(patient.output(), hello_send());

  StreamRig hasty(params, 128, 0ms);
  hasty.send(1, text("hello"));
  EXPECT_EQ(hasty.output(), hello_send());
  EXPECT_EQ(StreamRig(params, 128, std::nullopt).stream.deadline(), soft::kNever);
}

TEST(GracefulClose, FindsTheAnswerToItsReadWhereverTheInputStood) {
  StreamRig peer;
  peer.send(1, Data(150, std::byte{0x42}));  // A careless parser would take it for responses.
  const Data bytes = peer.output() + empty_response();
  const std::size_t answered_at = bytes.size() - empty_response().size() + 4;
  for (std::size_t split = 0; split < answered_at; ++split) {
    StreamRig rig;
    rig.input(soft::ConstBytes(bytes).first(split));
    iwarp::GracefulClose graceful_close = rig.stream.finish(Fault::kNone);
    ASSERT_TRUE(std::ranges::equal(graceful_close.last_bytes().bytes(), empty_read()));
    graceful_close.consume(soft::ConstBytes(bytes).subspan(split, answered_at - 1 - split));
    ASSERT_FALSE(graceful_close.answered()) << split;
    graceful_close.consume(soft::ConstBytes(bytes).subspan(answered_at - 1));
    ASSERT_TRUE(graceful_close.answered()) << split;
  }
}

TEST(GracefulClose, OnlyPausesWhereAReadIsNotAllowed) {
  StreamRig no_reads({.ord = 0});
  StreamRig inside_message;
  inside_message.send(1, Data(150));
  inside_message.output(128);
  for (StreamRig* const rig : {&no_reads, &inside_message}) {
    iwarp::GracefulClose graceful_close = rig->stream.finish(Fault::kNone);
    EXPECT_TRUE(graceful_close.last_bytes().empty());
    EXPECT_EQ(graceful_close.timeout(), iwarp::GracefulClose::kPause);
  }
}

TEST(Terminate, NamesWhatWasWrongWithAnFpdu) {
  const std::pair<const char*, Fault> cases[] = {
      {"0011 4143", Fault::kBadFraming},
      {"000d c140", Fault::kBadFraming},
      {"0012 4243", Fault::kUntaggedVersion},
      {"000e c040", Fault::kTaggedVersion},
      {"0012 4183", Fault::kBadRdmapVersion},
      {"0012 4148", Fault::kUnexpectedOpcode},
      {"0012 c143", Fault::kUnexpectedOpcode},
      {"0012 4144 00000007 00000000 00000001 00000000", Fault::kCannotInvalidate},
      {"0012 4143 00000000 00000001 00000001 00000000", Fault::kBadQueue},
      {"0012 4143 00000000 00000000 00000002 00000000", Fault::kBadMsn},
      {"0012 4143 00000000 00000000 00000001 00000004", Fault::kBadOffset},
      {"002f 4141 00000000 00000001 00000001 00000000", Fault::kStreamFailure},
      {"002e 4141 00000000 00000000 00000001 00000000", Fault::kBadQueue},
      {"002e 4141 00000000 00000001 00000000 00000000", Fault::kBadMsn},
      {"002e 0141 00000000 00000001 00000001 00000000", Fault::kBadOffset},
      {"000e c142 00000001 0000000000000000", Fault::kUnexpectedOpcode},
      {"0012 4147 00000000 00000002 00000001 00000000", Fault::kBadFraming},
  };
  for (const auto& [fpdu, fault] : cases) {
    StreamRig rig;
    rig.input(hex(fpdu));
    EXPECT_EQ(rig.fault(), fault) << fpdu;
  }
}

TEST(Terminate, FollowsTheFpduThatWasBegunAndQuotesTheBadHeader) {
  StreamRig rig;
  rig.receive(1, 4);
  rig.send(2, text("hello"));
  const Data begun = rig.output(9);
  rig.input(hello_send());
  EXPECT_EQ(rig.done(), (Dones{{1, spi::kDataOverrun}}));
  EXPECT_EQ(begun + rig.graceful_close(),
            hello_send() + hex("002a 4147 00000000 00000002 00000001 00000000 1205 c000"
                               "0017 4143 00000000 00000000 00000001 00000000 00000000"));
}

TEST(Terminate, FromIntelIsNotTakenForSiws) {
  const std::tuple<const char*, Fault, unsigned> cases[] = {
      {"1000 0000", Fault::kDdpFailure, 0x1000},
      {"1000 c000", Fault::kDdpFailure, 0x1000},
      {"1000 0700", Fault::kReadUnknownKey, 0x1000},
      {"2006 0300", Fault::kUnexpectedOpcode, 0x2006},
      {"2002 c000", Fault::kBadCrc, 0x2002}};
  for (const auto& [control, fault, word] : cases) {
    StreamRig rig;
    rig.input(hex("0016 4147 00000000 00000002 00000001 00000000") + hex(control) + Data(4));
    EXPECT_EQ(rig.fault(), fault) << control;
    EXPECT_EQ(rig.stream.receiver().terminate_word(), word);
  }
  EXPECT_STATUS(iwarp::request_status(Fault::kDdpFailure), spi::kDataError);
}

TEST(Terminate, IsUnderstoodInSiwsBitOrderAndAtAnyLength) {
  for (const std::string cause : {"1202", "2102"}) {
    StreamRig rig;
    rig.input(hex("0116 4147 00000000 00000002 00000001 00000000" + cause + "0000") + pattern(260));
    EXPECT_TRUE(rig.stream.receiver().fault_is_peers_report());
    EXPECT_EQ(rig.fault(), Fault::kNoReceive);
  }
}

}  // namespace
}  // namespace ndverbs::test
