// Our RoCE engine against what a card does and rxe does not.
#include "soft/engine/roce_card.hpp"

#include <iostream>

#include "soft/roce/cm/connection_manager.hpp"

namespace ndverbs::test {
namespace {

using namespace std::chrono_literals;

// The rates are in simulated time, and so the same on every machine.
TEST(RoceCard, BurstsAtLineRateKeepMuchOfTheReadersRate) {
  for (const int gigabits : {25, 100}) {
    for (const std::size_t socket : {184, 3640}) {
      for (const roce::Psn posted : {128, 1024, 8192}) {
        const CardRun run({gigabits, socket, posted});
        std::cout << gigabits << " Gb/s, buffer " << socket << ", posted " << posted << ": "
                  << std::lround(run.megabytes_per_second()) << " MB/s\n";
        EXPECT_TRUE(!run.has_failed() && run.data_is_whole());
        EXPECT_GE(run.megabytes_per_second(), posted <= socket ? 1000 : 400);
        EXPECT_TRUE(posted > socket || run.cnps + run.rnr_naks == 0);
        EXPECT_TRUE(posted < 8192 || run.cnps > 0);
      }
    }
  }
}

TEST(RoceCard, OneWithFewRnrRetriesIsNeverPaused) {
  for (const roce::Psn posted : {1024, 8192}) {
    const CardRun run({.posted_packets = posted, .rnr_retries = 0});
    std::cout << "posted " << posted << ": " << std::lround(run.megabytes_per_second())
              << " MB/s\n";
    EXPECT_TRUE(!run.has_failed() && run.data_is_whole());
    EXPECT_EQ(run.rnr_naks, 0);
    EXPECT_GE(run.megabytes_per_second(), 90);
  }
}

TEST(RoceCard, OutlastsAPauseOfOursWithTheAckTimeoutThatWeAskFor) {
  const std::uint8_t asked = roce::CmParams{}.ack_timeout;
  EXPECT_FALSE(CardRun({.ack_timeout = asked, .reader_stops_for = 15s}).has_failed());
  EXPECT_TRUE(CardRun({.ack_timeout = 14, .reader_stops_for = 1s}).has_failed());
}

TEST(RoceCard, OneThatIgnoresDuplicateProbesKeepsItsIdleConnection) {
  RoceRig rig;
  RoceRig card;
  const auto pass_new_packets = [&, expected = kRoceAttributes.first_psn]() mutable {
    for (const Data& datagram : rig.output()) {
      if (header_of(datagram).psn != expected) continue;
      expected = (expected + 1) & roce::kPsnMask;
      card.input(datagram);
    }
    rig.input(card.output());
  };
  for (auto pass = pass_new_packets; rig.now < soft::Time{} + 10min; pass()) {
    rig.reach_deadline();
    ASSERT_EQ(rig.connection.fault(), roce::Fault::kNone);
  }

  // A Send that is posted behind a lost probe follows its repeat.
  for (int probes = 0; probes < 4; ++probes) {
    rig.reach_deadline();
    rig.output();
  }
  card.receive(1, 8);
  rig.send(2, pattern(8));
  for (int round = 0; round < 2; ++round) {
    card.input(rig.output());
    rig.input(card.output());
  }
  EXPECT_EQ(rig.done(), (Dones{{2}}));
  EXPECT_EQ(card.done(), (Dones{{1, spi::kSuccess, 8}}));
}

TEST(RoceCard, PausesEndWhenLossesAreNoLongerOverruns) {
  roce::Gap gap(true);
  const auto nak_after = [&](roce::Psn discarded) {
    for (roce::Psn psn = 1; psn <= discarded; ++psn) gap.on_later_packet(psn, 0, {});
    gap.on_socket_empty({});
    return gap.take_nak().value() & roce::kSyndromeKindMask;
  };
  EXPECT_EQ(nak_after(300), roce::kRnrNak);
  gap.on_expected_packet();
  EXPECT_EQ(nak_after(3), roce::kRnrNak);
  gap.on_expected_packet();
  EXPECT_EQ(nak_after(3), roce::kSequenceError);
  gap.on_expected_packet();

  // The same packet is lost again and again.
  for (int pause = 0; pause < 8; ++pause) EXPECT_EQ(nak_after(300), roce::kRnrNak);
  EXPECT_EQ(nak_after(300), roce::kSequenceError);
}

TEST(RoceCard, ALongAckTimeoutDoesNotKeepAnIdleConnectionToADeadHost) {
  roce::QpAttributes attributes = kRoceAttributes;
  attributes.ack_timeout = 1h;
  RoceRig rig(attributes);
  for (; rig.connection.fault() == roce::Fault::kNone; rig.output()) rig.reach_deadline();
  EXPECT_EQ(rig.now, soft::Time{} + attributes.timeout);
}

TEST(RoceCard, MarkedPacketsDrawOneCnpInFiftyMicroseconds) {
  RoceRig rig;
  const auto answers_to_a_mark = [&](soft::Duration later) {
    rig.now += later;
    rig.connection.receive({{.operation = roce::Operation::kAcknowledge}, {}, true}, rig.now);
    return rig.output();
  };
  Data cnp = answers_to_a_mark(0us).at(0);
  cnp.resize(cnp.size() - roce::kIcrcBytes);
  EXPECT_EQ(cnp, hex("8100ffff 40123456 00000000") + Data(16));
  EXPECT_EQ(answers_to_a_mark(49us).size(), 0U);
  EXPECT_EQ(answers_to_a_mark(1us).size(), 1U);
}

TEST(RoceCard, AProgramsAckTimeoutEndsARequestAfterEightOfThem) {
  for (const soft::Duration timeout : {soft::Duration(300ms), soft::Duration(20s)}) {
    roce::QpAttributes attributes = kRoceAttributes;
    attributes.ack_timeout = timeout;
    RoceRig rig(attributes);
    rig.send(1, {});
    for (rig.output(); rig.connection.fault() == roce::Fault::kNone; rig.output())
      rig.reach_deadline();
    EXPECT_GE(rig.now, soft::Time{} + 8 * timeout);
    EXPECT_LE(rig.now, soft::Time{} + 9 * timeout);
    EXPECT_EQ(rig.connection.fault(), roce::Fault::kPeerSilent);
  }
}

}  // namespace
}  // namespace ndverbs::test
