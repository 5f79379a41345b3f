#include "soft/iwarp/mpa.hpp"

#include <gtest/gtest.h>

#include "soft/iwarp_frames.hpp"

namespace ndverbs::test {
namespace {

using soft::iwarp::MpaFrame;
using soft::iwarp::MpaReader;
using soft::iwarp::Role;

// Feeds one byte at a time. Empty if the frame is malformed.
std::optional<MpaFrame> parse_mpa_frame(const Data& bytes, Role sender) {
  MpaReader reader(sender);
  for (std::size_t i = 0; i < bytes.size(); ++i) {
    EXPECT_LE(reader.space().size(), std::max<std::size_t>(bytes.size(), 20) - i);
    reader.space()[0] = bytes[i];
    const auto progress = reader.advance(1);
    if (progress == MpaReader::Progress::kMalformed) return std::nullopt;
    EXPECT_EQ(progress == MpaReader::Progress::kComplete, i + 1 == bytes.size());
  }
  return reader.frame();
}

Data reply_to(const Data& request, bool crc = false) {
  const soft::ConnParams ours{16, 16, text("ok")};
  return encode(make_reply(parse_mpa_frame(request, Role::kInitiator).value(), ours, crc),
                Role::kResponder);
}

std::optional<soft::iwarp::MpaParams> params_after(const Data& reply) {
  return initiator_params({16, 16}, false, parse_mpa_frame(reply, Role::kResponder).value());
}

TEST(Mpa, ARequestOffersPeerToPeerModeAndAtLeastOneRead) {
  using soft::iwarp::make_request;
  EXPECT_EQ(encode(make_request({16, 0, text("hi")}, false, 2), Role::kInitiator),
            mpa_request("1002 0006 8010 4001 6869"));
  EXPECT_EQ(encode(make_request({16, 8, text("hi")}, true, 1), Role::kInitiator),
            mpa_request("4001 0002 6869"));
}

TEST(Mpa, AReplyAnswersEachKindOfInitiatorInKind) {
  // siw, with its own large-frame bit, which must not come back.
  EXPECT_EQ(reply_to(mpa_request("1802 0004 0080 0080")), mpa_reply("1002 0006 0010 0010 6f6b"));
  // Chelsio: CRC, and a Read as the RTR message.
  EXPECT_EQ(reply_to(mpa_request("5002 0004 8004 4020")), mpa_reply("5002 0006 8010 4004 6f6b"));
  // Intel, with an IRD and ORD that are not negotiated.
  EXPECT_EQ(reply_to(mpa_request("5002 0004 bfff ffff")), mpa_reply("5002 0006 8010 4010 6f6b"));
  // A Write as the RTR message, and no reads at all.
  EXPECT_EQ(reply_to(mpa_request("1002 0004 8000 8000")), mpa_reply("1002 0006 8001 8000 6f6b"));
  // Our own initiator, which learns from the two RTR bits that it has not reached siw.
  EXPECT_EQ(reply_to(mpa_request("1002 0004 8010 4010")), mpa_reply("1002 0006 8010 c010 6f6b"));
  EXPECT_EQ(reply_to(mpa_request("0001 0000"), true), mpa_reply("4001 0002 6f6b"));
}

TEST(Mpa, ARejectionKeepsTheEnhancedWords) {
  const auto request = parse_mpa_frame(mpa_request("1002 0004 0080 0080"), Role::kInitiator);
  EXPECT_EQ(encode(make_rejection(*request, text("no")), Role::kResponder),
            mpa_reply("3002 0006 0001 0000 6e6f"));
  const auto intels = parse_mpa_frame(mpa_request("5002 0004 8010 c010"), Role::kInitiator);
  EXPECT_EQ(encode(make_rejection(*intels, {}), Role::kResponder),
            mpa_reply("3002 0004 8001 4000"));
  EXPECT_TRUE(parse_mpa_frame(mpa_reply("3002 0000"), Role::kResponder)->rejected);
}

TEST(Mpa, TheReplyDecidesHowTheStreamOpens) {
  const auto opening = [](std::string_view reply) {
    const auto params = params_after(mpa_reply(reply)).value();
    return std::string(params.sends_rtr_write ? "W" : "") + (params.sends_rtr_read ? "R" : "") +
           std::to_string(params.ord) + (params.crc ? " crc" : "");
  };
  EXPECT_EQ(opening("5002 0004 8001 8001"), "WR1 crc");  // As siw answered in the lab.
  EXPECT_EQ(opening("1002 0004 8020 4020"), "R16");
  EXPECT_EQ(opening("1002 0004 0004 0004"), "R4");
  EXPECT_EQ(opening("1002 0004 8000 8000"), "W0");
  EXPECT_EQ(opening("0001 0000"), "W16");
  EXPECT_EQ(opening("4001 0000"), "R16 crc");
  EXPECT_FALSE(params_after(mpa_reply("9002 0004 8001 8001")));  // Markers.
  EXPECT_FALSE(params_after(mpa_reply("1002 0004 c001 0001")));  // A Send as the only RTR message.
}

TEST(Mpa, NonsenseIsMalformedAtOnce) {
  for (const Data& bad : {text("G"), mpa_reply("0001 0000"), mpa_request("0003 0000"),
                          mpa_request("0001 0201"), mpa_request("1002 0003")}) {
    EXPECT_FALSE(parse_mpa_frame(bad, Role::kInitiator));
  }
}

}  // namespace
}  // namespace ndverbs::test
