// The iWARP engine against Intel's and Chelsio's rules, in both roles.
#include "soft/engine/iwarp_card.hpp"

#include "soft/engine/stream_rig.hpp"

namespace ndverbs::test {
namespace {

iwarp::MpaFrame from_card(const Data& bytes, iwarp::Role sender) {
  iwarp::MpaReader reader(sender);
  for (const std::byte byte : bytes) {
    reader.space()[0] = byte;
    EXPECT_NE(reader.advance(1), iwarp::MpaReader::Progress::kMalformed);
  }
  return reader.frame();
}

class AnIwarpCard : public testing::TestWithParam<std::tuple<IwarpCard::Vendor, unsigned>> {
 protected:
  static IwarpCard::Setup setup(unsigned depth = 16) {
    const auto [vendor, revision] = GetParam();
    return {.vendor = vendor, .revision = revision, .ird = depth, .ord = depth};
  }

  // Gives the card's reply.
  iwarp::MpaFrame call(IwarpCard& card, const soft::ConnParams& ours, bool rejected = false) const {
    const auto revision = static_cast<std::uint8_t>(setup().revision);
    const auto request = iwarp::make_request(ours, false, revision);
    EXPECT_EQ(card.take_request(encode(request, iwarp::Role::kInitiator)), ours.private_data);
    return from_card(card.reply({rejected, longest}), iwarp::Role::kResponder);
  }

  static void deliver(StreamRig& rig, IwarpCard& card) {
    rig.on_write = [&card](const Data& bytes) { card.take_write(bytes); };
    rig.output();
  }

  const Data longest = pattern(iwarp::kMaxPrivateData);
};

TEST_P(AnIwarpCard, TakesOurRequestAndTheRtrMessageThatFollows) {
  for (const unsigned theirs : {0, 1, 16}) {
    for (const unsigned reads : {0, 128}) {
      IwarpCard card(setup(theirs));
      const soft::ConnParams ours{reads, reads, longest};
      const iwarp::MpaFrame reply = call(card, ours);
      EXPECT_EQ(reply.private_data, longest);
      const iwarp::MpaParams params = initiator_params(ours, false, reply).value();
      EXPECT_TRUE(params.crc);
      EXPECT_FALSE(params.peer_may_be_siw);
      StreamRig rig(params);
      deliver(rig, card);
    }
  }
}

TEST_P(AnIwarpCard, RejectsUsWithItsData) {
  IwarpCard card(setup());
  const iwarp::MpaFrame reply = call(card, {16, 16}, true);
  EXPECT_TRUE(reply.rejected);
  EXPECT_EQ(reply.private_data, longest);
}

TEST_P(AnIwarpCard, TakesOurReplyAndHasItsRtrMessageAnswered) {
  for (const unsigned theirs : {0, 1, 16}) {
    for (const unsigned reads : {0, 128}) {
      IwarpCard card(setup(theirs));
      const auto request = from_card(card.request(longest), iwarp::Role::kInitiator);
      const auto reply = make_reply(request, {reads, reads, longest}, false);
      const IwarpCard::Reply taken = card.take_reply(encode(reply, iwarp::Role::kResponder));
      EXPECT_FALSE(taken.rejected);
      EXPECT_EQ(taken.private_data, longest);
      EXPECT_TRUE(responder_params(request, reply).peer_may_be_card);
      StreamRig rig(responder_params(request, reply));
      EXPECT_EQ(rig.output(), Data());
      rig.input(card.rtr_message());
      EXPECT_EQ(rig.output().size(), 20U);
    }
  }
}

TEST_P(AnIwarpCard, ReadsOurRejectionAndItsData) {
  for (const unsigned theirs : {0, 16}) {
    IwarpCard card(setup(theirs));
    const auto request = from_card(card.request({}), iwarp::Role::kInitiator);
    const IwarpCard::Reply taken =
        card.take_reply(encode(make_rejection(request, longest), iwarp::Role::kResponder));
    EXPECT_TRUE(taken.rejected);
    EXPECT_EQ(taken.private_data, longest);
  }
}

TEST_P(AnIwarpCard, ThatAsksForNoCrcTakesOurReplyIfWeDo) {
  IwarpCard::Setup without_crc = setup();
  without_crc.crc = false;
  IwarpCard card(without_crc);
  const auto request = from_card(card.request({}), iwarp::Role::kInitiator);
  const auto reply = make_reply(request, {16, 16}, true);
  EXPECT_FALSE(card.take_reply(encode(reply, iwarp::Role::kResponder)).rejected);
}

TEST_P(AnIwarpCard, GetsOnlyWholeFpdusInEachSegment) {
  IwarpCard card(setup());
  const iwarp::MpaParams params = initiator_params({16, 16}, false, call(card, {16, 16})).value();
  EXPECT_TRUE(params.peer_may_be_card);
  StreamRig rig(params, IwarpCard::kSegmentBytes);
  rig.stream.sender().align_fpdus(IwarpCard::kSegmentBytes);
  for (std::uintptr_t number = 0; number < 200; ++number) {
    const std::size_t size = number % 3 == 0 ? 4096 + number : number * 7 % 300;
    if (number % 2 == 0) {
      rig.send(number, pattern(size));
    } else {
      rig.write(number, pattern(size), 0x1000, 5);
    }
  }
  deliver(rig, card);
  EXPECT_EQ(rig.done().size(), 200U);
  EXPECT_EQ(card.unaligned_fpdus(), 0U);
}

TEST(AlignedFpdus, SurviveAPartialWriteAnywhere) {
  for (const std::uint32_t segment : {300, 301}) {
    for (std::size_t room = 1; room < 1000; room += 3) {
      StreamRig from({.crc = true}, segment);
      StreamRig to({.crc = true});
      from.stream.sender().align_fpdus(segment);
      std::vector<std::pair<Data, Region*>> messages;
      for (const std::uint32_t size : {40, 700, 8, 150, 290}) {
        messages.emplace_back(pattern(size, size), &to.receive(size, size));
        from.send(size, messages.back().first);
      }
      to.input(from.output(room));
      to.input(from.output());
      ASSERT_EQ(to.done().size(), messages.size()) << room;
      for (const auto& [sent, received] : messages) ASSERT_EQ(received->bytes, sent) << room;
    }
  }
}

INSTANTIATE_TEST_SUITE_P(Each, AnIwarpCard,
                         testing::Combine(testing::Values(IwarpCard::Vendor::kIntel,
                                                          IwarpCard::Vendor::kChelsio),
                                          testing::Values(1U, 2U)),
                         [](const auto& each) {
                           const bool intel = std::get<0>(each.param) == IwarpCard::Vendor::kIntel;
                           return (intel ? "IntelRevision" : "ChelsioRevision") +
                                  std::to_string(std::get<1>(each.param));
                         });

}  // namespace
}  // namespace ndverbs::test
