#include "soft/engine/roce_rig.hpp"

namespace ndverbs::test {
namespace {

using namespace std::chrono_literals;

Data without_icrc(Data datagram) {
  datagram.resize(datagram.size() - roce::kIcrcBytes);
  return datagram;
}

// The AETH syndrome and the PSN of the one packet in `datagrams`.
std::pair<int, roce::Psn> answer_in(const Datagrams& datagrams) {
  EXPECT_EQ(datagrams.size(), 1U);
  const roce::TransportHeaders header = header_of(datagrams.at(0));
  return {header.syndrome, header.psn};
}

std::pair<int, roce::Psn> answer(int syndrome, roce::Psn psn) { return {syndrome, psn}; }

TEST(Roce, WritesTheStandardPackets) {
  RoceRig rig;
  rig.post({tag(1), spi::RequestType::kSend, spi::kOpSolicitEvent, 0, 0, 0xa1b2c3d4},
           {rig.region(text("hello")).sge()});
  rig.write(2, Data(257), 0x1122334455667788, 0xcafef00d);
  rig.read(3, 300, 0x1122334455667788, 0xcafef00d);
  const Datagrams sent = rig.output();
  ASSERT_EQ(sent.size(), 4U);
  EXPECT_EQ(without_icrc(sent[0]),
            hex("05b0ffff 00123456 80fffffe a1b2c3d4") + text("hello") + Data(3));
  EXPECT_EQ(without_icrc(sent[1]),
            hex("0600ffff 00123456 00ffffff 1122334455667788 cafef00d 00000101") + Data(256));
  EXPECT_EQ(without_icrc(sent[2]), hex("0830ffff 00123456 80000000") + Data(4));
  EXPECT_EQ(without_icrc(sent[3]),
            hex("0c00ffff 00123456 00000001 1122334455667788 cafef00d 0000012c"));

  RoceRig peer;
  peer.receive(1, 5);
  peer.input(sent[0]);
  EXPECT_EQ(without_icrc(peer.output().at(0)), hex("1100ffff 00123456 00fffffe 1f000001"));
  EXPECT_EQ(rig.done(), Dones{});
}

TEST(Roce, ShortAndUnknownPacketsAreNotParsed) {
  const Data write = hex("0a00ffff 00000002 00000000 0000000000000000 00000000 00000000 00000000");
  EXPECT_TRUE(roce::parse_packet(write));
  for (std::size_t size = 0; size < write.size(); ++size) {
    EXPECT_FALSE(roce::parse_packet(soft::ConstBytes(write).first(size))) << size;
  }
  for (const char* start : {"0410ffff", "0401ffff", "04001234", "2c00ffff", "6000ffff"}) {
    EXPECT_FALSE(roce::parse_packet(hex(start) + Data(12))) << start;
  }
}

os::SocketAddress udp_host(const char* host, std::uint16_t port) {
  std::string error;
  return os::resolve({.node = host, .numeric = true}, error).at(0).with_port(port);
}

TEST(Icrc, PassesAnyIdentificationButNoFlippedBitOrOtherAddress) {
  for (const auto& [from, to] :
       {std::pair("192.0.2.1", "192.0.2.2"), std::pair("fd00::1", "fd00::2")}) {
    roce::IcrcPseudoHeader pseudo_header(udp_host(from, 50000), udp_host(to, 4791));
    for (const std::size_t size : {16, 1040, 4132}) {
      Data datagram = pattern(size);
      pseudo_header.write_icrc(datagram, 0xbeef);
      EXPECT_TRUE(pseudo_header.check(datagram, 0xbeef) && pseudo_header.check(datagram, 0));
      EXPECT_FALSE(
          roce::IcrcPseudoHeader(udp_host(to, 50000), udp_host(to, 4791)).check(datagram, 0));
    }
    Data datagram = pattern(64);
    pseudo_header.write_icrc(datagram, 7);
    for (std::size_t bit = 0; bit < 8 * datagram.size(); ++bit) {
      Data damaged = datagram;
      damaged[bit / 8] ^= std::byte{1} << (bit % 8);
      EXPECT_EQ(pseudo_header.check(damaged, 0), bit / 8 == 4)
          << bit;  // Switches may change that byte.
    }
  }
}

TEST(Roce, AGapDrawsOneNakAndADuplicateOnlyAnAck) {
  RoceRig from;
  RoceRig to;
  const Region& into = to.receive(1, 1000);
  to.receive(2, 1000);
  from.send(3, pattern(1000));
  const Datagrams sent = from.output();
  to.input({sent[0], sent[2]});
  const Datagrams nak = to.output();
  EXPECT_EQ(answer_in(nak), answer(0x60, 0xffffff));
  to.input(sent[3]);
  EXPECT_EQ(to.output(), Datagrams{});

  from.input(nak);
  const Datagrams again = from.output();
  EXPECT_EQ(again, Datagrams(sent.begin() + 1, sent.end()));
  to.input(again);
  to.output();
  to.input(sent);
  const Datagrams ack = to.output();
  EXPECT_EQ(answer_in(ack), answer(0x1f, 1));
  from.input(ack);
  EXPECT_EQ(from.done(), (Dones{{3}}));
  EXPECT_EQ(to.done(), (Dones{{1, spi::kSuccess, 1000}}));
  EXPECT_EQ(into.bytes, pattern(1000));
}

TEST(Roce, APathThatLosesOnlyFullPacketsEndsTheConnectionThoughNaksKeepComing) {
  RoceRig from;
  RoceRig to;
  to.receive(1, 1000);
  from.send(2, pattern(kRoceAttributes.mtu + 1));
  const soft::Time limit = from.now + kRoceAttributes.timeout;
  while (from.connection.fault() == roce::Fault::kNone && from.now <= limit) {
    to.input(from.output().back());
    to.now = from.now += 4ms;
    from.input(to.output());
  }
  EXPECT_EQ(from.connection.fault(), roce::Fault::kNoProgress);
}

TEST(Roce, AnRnrNakIsRetriedAfterThePeersWaitAsOftenAsItAllows) {
  const std::pair<const char*, soft::Duration> waits[] = {
      {"21", 10us}, {"2c", 640us}, {"2f", 1920us}, {"3f", 491'520us}, {"20", 655'360us}};
  roce::QpAttributes attributes = kRoceAttributes;
  attributes.rnr_retries = std::size(waits);
  RoceRig rig(attributes);
  rig.send(1, {});
  const Datagrams sent = rig.output();
  for (const auto& [syndrome, wait] : waits) {
    rig.input(hex("1100ffff 00000002 00fffffe") + hex(syndrome) + Data(7));
    EXPECT_EQ(rig.output(), Datagrams{});
    EXPECT_EQ(rig.connection.deadline() - rig.now, wait);
    rig.reach_deadline();
    EXPECT_EQ(rig.output(), sent);
  }
  rig.input(hex("1100ffff 00000002 00fffffe 21") + Data(7));
  EXPECT_EQ(rig.connection.fault(), roce::Fault::kRnrRetryExceeded);
  rig.end();
  EXPECT_EQ(rig.done(), (Dones{{1, spi::kIoTimeout}}));
}

TEST(Roce, AnRnrNakCountsThoughItComesSoonerThanAnyAckHas) {
  roce::QpAttributes attributes = kRoceAttributes;
  attributes.rnr_retries = 2;
  RoceRig from(attributes);
  RoceRig to;
  from.write(1, {}, 0, 0);
  to.input(from.output());
  from.now += 2ms;
  from.input(to.output());
  from.send(2, {});
  for (int naks = 0; naks < 3; ++naks) {
    if (naks != 0) from.reach_deadline();
    to.input(from.output());
    from.input(to.output());
  }
  EXPECT_EQ(from.connection.fault(), roce::Fault::kRnrRetryExceeded);
}

TEST(Roce, ALateReceiveDrawsRnrNaksWithGrowingWaitsAndNothingOvertakes) {
  RoceRig from;
  RoceRig to;
  const Region& target = to.region(Data(8));
  from.send(1, pattern(10));
  from.write(2, pattern(8), target.address(), target.key);
  for (const std::uint8_t syndrome : {0x28, 0x2a, 0x2c, 0x2e, 0x30, 0x32, 0x32}) {
    to.input(from.output());
    const Datagrams nak = to.output();
    EXPECT_EQ(answer_in(nak), answer(syndrome, 0xfffffe));
    from.input(nak);
    from.reach_deadline();
  }
  EXPECT_EQ(from.done(), Dones{});
  EXPECT_EQ(target.bytes, Data(8));
  EXPECT_EQ(to.adapter_state.late_messages, 1U);
  const Region& into = to.receive(3, 10);
  to.input(from.output());
  from.input(to.output());
  EXPECT_EQ(from.done(), (Dones{{1}, {2}}));
  EXPECT_EQ(into.bytes + target.bytes, pattern(10) + pattern(8));
}

constexpr roce::QpAttributes without_rnr_retries() {
  roce::QpAttributes attributes = kRoceAttributes;
  attributes.rnr_retries = 0;
  return attributes;
}

TEST(Roce, APeerWithNoRnrRetriesGetsNoRnrNakAndNothingOvertakesItsLateMessages) {
  RoceRig from(without_rnr_retries());
  RoceRig to(without_rnr_retries());
  const Region& target = to.region(Data(300));
  from.send(1, pattern(10));
  from.post({tag(2), spi::RequestType::kWrite, 0, target.address(), target.key, 77},
            {from.region(pattern(300)).sge()});
  const Region& read = from.read(3, 300, target.address(), target.key);
  to.input(from.output());
  from.input(to.output());
  EXPECT_EQ(from.done(), (Dones{{1}, {2}}));
  EXPECT_EQ(target.bytes, Data(300));

  to.receive(4, 20);
  EXPECT_EQ(to.output(), Datagrams{});
  to.receive(5, 20);
  EXPECT_EQ(to.done(), (Dones{{4, spi::kSuccess, 10}, {5, spi::kSuccess, 300}}));
  from.input(to.output());
  to.input(from.output());
  from.input(to.output());
  EXPECT_EQ(from.done().size(), 1U);
  EXPECT_EQ(read.bytes, pattern(300));
}

TEST(Roce, AReadThatStaysBehindALateMessageDrawsAnRnrNakBeforeItsRetriesRunOut) {
  RoceRig from(without_rnr_retries());
  RoceRig to(without_rnr_retries());
  const Region& source = to.region(Data(8));
  from.send(1, pattern(10));
  to.input(from.output());
  to.output();
  from.read(2, 8, source.address(), source.key);
  const Datagrams request = from.output();
  for (int arrival = 0; arrival < 3; ++arrival) {
    to.input(request);
    EXPECT_EQ(to.output(), Datagrams{});
  }
  to.input(request);
  EXPECT_EQ(answer_in(to.output()), answer(0x28, 0xffffff));
}

TEST(Roce, OnASharedQueueAConnectionWhoseMessagesAreKeptDoesNotStarveAnother) {
  RoceRig from;
  RoceRig to;
  soft::WorkQueues other(
      {to.adapter_state, {1, 1, 0}, to.completions, to.receives, true, to.completions, nullptr});
  for (int message = 0; message < 5; ++message) {
    other.placer().begin();
    other.placer().finish({});
  }
  from.send(1, pattern(10));
  from.send(2, pattern(20));
  to.input(from.output());
  EXPECT_EQ(answer_in(to.output()), answer(0x28, 0xffffff));
  to.receive(3, 20);
  to.receive(4, 20);
  EXPECT_EQ(to.done(), (Dones{{3}, {4, spi::kSuccess, 10}}));
}

TEST(Roce, AFullUnexpectedQueueDrawsAnRnrNak) {
  RoceRig from;
  roce::QpAttributes attributes = without_rnr_retries();
  attributes.peer_retries = 0;
  RoceRig to(attributes);
  to.adapter_state.unexpected_limit = 300;
  from.send(1, pattern(1000));
  to.input(from.output());
  const Datagrams nak = to.output();
  EXPECT_EQ(answer_in(nak), answer(0x28, 0));
  from.input(nak);
  const Region& into = to.receive(2, 1000);
  from.reach_deadline();
  to.input(from.output());
  EXPECT_EQ(into.bytes, pattern(1000));
}

TEST(Roce, ANakFailsItsOwnRequestAndChangesNoMemory) {
  const auto attempt = [](auto post, HRESULT expected) {
    RoceRig from;
    RoceRig to;
    const Region& target = to.region(Data(1000));
    to.receive(0, 0);
    to.receive(0, 10);
    from.send(1, {});
    post(from, target);
    from.send(3, {});
    to.input(from.output());
    from.input(to.end());
    from.end();
    EXPECT_EQ(from.done(), (Dones{{1}, {2, expected}, {3, spi::kCanceled}}));
    EXPECT_EQ(target.bytes, Data(1000));
  };
  attempt([](RoceRig& rig, const Region& at) { rig.write(2, pattern(1001), at.address(), at.key); },
          spi::kAccessViolation);
  attempt([](RoceRig& rig, const Region& at) { rig.read(2, 8, at.address(), ~at.key); },
          spi::kAccessViolation);
  attempt([](RoceRig& rig, const Region&) { rig.send(2, pattern(11)); }, spi::kDataError);
}

TEST(Roce, ARepeatedReadWhoseKeyHasGoneDrawsANak) {
  RoceRig from;
  RoceRig to;
  const Region& source = to.region(Data(8));
  from.read(1, 8, source.address(), source.key);
  const Datagrams request = from.output();
  to.input(request);
  EXPECT_EQ(to.output().size(), 1U);
  to.adapter_state.keys.remove(source.key);
  to.input(request);
  EXPECT_EQ(to.connection.fault(), roce::Fault::kAccessViolation);
  from.input(to.end());
  from.end();
  EXPECT_EQ(from.done(), (Dones{{1, spi::kAccessViolation}}));
}

TEST(Roce, APeerWithTwiceTheLimitOfReadsInFlightMayAskForNoMore) {
  RoceRig rig;
  for (std::uint32_t asked = 0; asked <= 2 * soft::kMaxReadsInFlight; ++asked) {
    ASSERT_EQ(rig.connection.fault(), roce::Fault::kNone);
    Data request(32);
    roce::TransportHeaders{.operation = roce::Operation::kReadRequest,
                           .psn = kRoceAttributes.peer_first_psn + asked}
        .store(request.data(), 0);
    rig.input(request);
  }
  EXPECT_EQ(rig.connection.fault(), roce::Fault::kBadRequest);
}

TEST(Roce, PacketsThatMakeNoMessageAreInvalidRequests) {
  for (const Data& packet : {
           hex("0200ffff 00000002 00fffffe") + Data(8),       // A Last with no First.
           hex("0000ffff 00000002 00fffffe") + Data(8),       // A First that is short.
           hex("0400ffff 00000002 00fffffe") + Data(264),     // More than the MTU.
           hex("0a00ffff 00000002 00fffffe") + Data(16 + 8),  // More than the Write's length.
           hex("1700ffff 00000002 00fffffe") + Data(32),      // A Send with Invalidate.
       }) {
    RoceRig rig;
    rig.receive(1, 1000);
    rig.input(packet);
    EXPECT_EQ(rig.connection.fault(), roce::Fault::kBadRequest);
    EXPECT_EQ(answer_in({rig.end()}), answer(0x61, 0xfffffe));
  }
}

TEST(Roce, TheWindowGrowsUntilALossAndThenHalves) {
  RoceRig from;
  RoceRig to;
  to.receive(1, 200'000);
  from.send(2, Data(200'000));
  for (const std::size_t window : {32, 64}) {
    const Datagrams sent = from.output();
    EXPECT_EQ(sent.size(), window);
    to.input(sent);
    from.input(to.output());
  }
  to.input(from.output().back());
  from.input(to.output());
  EXPECT_EQ(from.output().size(), 64U);
}

TEST(Roce, ALongReadFromThePeerIsPacedAndSlowsWhenRepeated) {
  RoceRig rig;
  const Region& source = rig.region(Data(1 << 20));
  Data request(32);
  roce::TransportHeaders{.operation = roce::Operation::kReadRequest,
                         .psn = 0xfffffe,
                         .address = source.address(),
                         .key = source.key,
                         .length = 1 << 20}
      .store(request.data(), 0);
  rig.input(request);
  const std::size_t first = rig.output().size();
  EXPECT_LT(first, 200U);
  rig.input(request);
  rig.reach_deadline();
  const Datagrams second = rig.output();
  EXPECT_LT(second.size(), first * 2 / 3);
  EXPECT_EQ(header_of(second.at(0)).psn, 0xfffffeU);
}

TEST(Roce, AnIdlePeerIsProbedAndASilentOneGivenUp) {
  RoceRig rig;
  RoceRig peer;
  rig.reach_deadline();
  peer.input(rig.output());
  rig.input(peer.output());
  EXPECT_EQ(rig.connection.deadline(), soft::Time{} + 60s);
  while (rig.connection.fault() == roce::Fault::kNone) rig.reach_deadline();
  EXPECT_EQ(rig.connection.fault(), roce::Fault::kPeerSilent);
  EXPECT_EQ(rig.now, soft::Time{} + 90s);
}

}  // namespace
}  // namespace ndverbs::test
