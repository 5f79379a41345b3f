// The UC engine, with the test as its network and its clock.
#include "soft/engine/roce_rig.hpp"
#include "soft/roce/uc/queue_pair.hpp"

namespace ndverbs::test {
namespace {

class UcRig : public QueueRig {
 public:
  explicit UcRig(std::uint32_t mtu = 256) : connection(queues, {.peer_qpn = 2, .mtu = mtu}) {
    connection.start_sending(0xfffffe);
    connection.allow_writes(true);
  }

  // What the pace allows in the next millisecond.
  Datagrams output() {
    Datagrams sent;
    now_ += std::chrono::milliseconds(1);
    do {
      batch_.start({}, roce::Framing::kUdp);
      connection.fill(batch_, now_);
      for (const os::Burst& burst : batch_.bursts())
        sent.emplace_back(burst.bytes.begin(), burst.bytes.end());
    } while (batch_.full());
    return sent;
  }

  void input(const Datagrams& datagrams) {
    for (const Data& datagram : datagrams) connection.receive(*roce::parse_packet(datagram));
  }

  roce::UcQueuePair connection;

 private:
  soft::Time now_{};
  roce::PacketBatch batch_;
};

TEST(RoceUc, ALostPacketDropsItsWholeMessageAndTheNextTakesTheReceive) {
  for (int lost = 0; lost < 3; ++lost) {
    UcRig sender;
    UcRig receiver;
    sender.send(1, pattern(700, 1));
    sender.send(2, pattern(600, 2));
    Datagrams packets = sender.output();
    EXPECT_EQ(packets[0][0], std::byte{0x20});
    EXPECT_EQ(sender.done(), (Dones{{1}, {2}}));
    const Region& into = receiver.receive(3, 700);
    packets.erase(packets.begin() + lost);
    receiver.input(packets);
    EXPECT_EQ(receiver.done(), (Dones{{3, spi::kSuccess, 600}})) << lost;
    EXPECT_TRUE(std::ranges::equal(std::span(into.bytes).first(600), pattern(600, 2)));
  }
}

TEST(RoceUc, AtATenthLossExactlyTheWholeMessagesArrive) {
  std::mt19937 random(1);
  UcRig sender;
  UcRig receiver;
  const Region* into = &receiver.receive(0, 2000);
  for (std::uint32_t number = 0; number < 200; ++number) {
    const Data data = pattern(random() % 2000, number);
    sender.send(number, data);
    Datagrams packets = sender.output();
    const auto lost = std::erase_if(packets, [&](const Data&) { return random() % 10 == 0; });
    receiver.input(packets);
    const Dones whole{{0, spi::kSuccess, static_cast<ULONG>(data.size())}};
    ASSERT_EQ(receiver.done(), lost == 0 ? whole : Dones{}) << number;
    if (lost != 0) continue;
    EXPECT_TRUE(std::ranges::equal(std::span(into->bytes).first(data.size()), data));
    into = &receiver.receive(0, 2000);
  }
}

TEST(RoceUc, AMessageWithNoReceiveIsDroppedThoughOneComesInItsMiddle) {
  UcRig sender;
  UcRig receiver;
  sender.send(1, pattern(700));
  const Datagrams packets = sender.output();
  receiver.input({packets[0]});
  receiver.receive(2, 700);
  receiver.input({packets[1], packets[2]});
  EXPECT_EQ(receiver.done(), Dones{});
  EXPECT_FALSE(receiver.connection.has_failed());
}

TEST(RoceUc, AWriteThatLeavesItsRegionChangesNothing) {
  UcRig sender;
  UcRig receiver;
  const Region& target = receiver.region(Data(600));
  sender.write(1, pattern(601), target.address(), target.key);
  receiver.input(sender.output());
  EXPECT_TRUE(target.bytes == Data(600));
  EXPECT_FALSE(receiver.connection.has_failed());
}

TEST(RoceUc, ThePaceCountsBytesSoShortMessagesAreNotHeldBack) {
  UcRig sender(4096);
  for (std::uintptr_t number = 0; number < 100; ++number) sender.send(number, pattern(8));
  EXPECT_EQ(sender.output().size(), 100U);
  sender.send(100, pattern(20 * 4096));
  EXPECT_EQ(sender.output().size(), 16U);
  EXPECT_NE(sender.connection.deadline(), soft::kNever);
  EXPECT_EQ(sender.output().size(), 4U);
  EXPECT_EQ(sender.connection.deadline(), soft::kNever);
}

}  // namespace
}  // namespace ndverbs::test
