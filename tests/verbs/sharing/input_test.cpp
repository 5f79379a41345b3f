// What comes from other processes, without any adapter.
#include <gtest/gtest.h>

#include <cstring>

#include "soft/roce/udp/closed_ports.hpp"
#include "soft/roce/udp/forwarder.hpp"

namespace ndverbs::soft::roce {
namespace {

using namespace std::chrono_literals;

os::SocketAddress loopback(int family) {
  return os::SocketAddress::wildcard(family).as_destination().with_port(50000);
}

TEST(ForwardedPacket, IsRefusedIfCutShortOrOfAnotherFamily) {
  constexpr std::uint16_t kLength = 16;
  std::array<std::byte, 32 + kLength> whole{};
  const os::SocketAddress sender = loopback(AF_INET);
  std::memcpy(whole.data(), sender.get(), sender.size());
  std::memcpy(&whole[sizeof(sockaddr_in6)], &kLength, sizeof kLength);
  os::SocketAddress from;
  for (std::size_t size = 0; size < whole.size(); ++size) {
    Bytes rest(whole.data(), size);
    EXPECT_FALSE(unwrap_forwarded(rest, AF_INET, from)) << size;
  }
  Bytes rest(whole);
  EXPECT_FALSE(unwrap_forwarded(rest, AF_INET6, from));
  EXPECT_EQ(unwrap_forwarded(rest, AF_INET, from).value().datagram.size(), kLength);
  EXPECT_TRUE(from == sender && rest.empty());
}

TEST(ProcessTable, GivesNoRelayPortOfAProcessThatHasGone) {
  const os::SocketAddress relay = loopback(AF_INET);
  ProcessTable holder(0);
  std::optional<ProcessTable> other(0);
  const Slot slot = other->slot();
  ASSERT_NE(slot, holder.slot());
  ASSERT_TRUE(other->publish(relay));
  const Time now = Clock::now();
  EXPECT_EQ(holder.relay_port(slot, relay, now), relay.port());
  EXPECT_EQ(holder.relay_port(slot, loopback(AF_INET6), now), 0);
  other.reset();
  EXPECT_EQ(holder.relay_port(slot, relay, now + 10ms), 0);
  ASSERT_EQ(other.emplace(0).slot(), slot);
  EXPECT_EQ(holder.relay_port(slot, relay, now + 20ms), 0);
}

TEST(ClosedPorts, ConfirmsOnlyALongRunOfReportsWithNoPacketBetween) {
  const os::SocketAddress host = loopback(AF_INET);
  const Time start = Clock::now();
  ClosedPorts ports;
  EXPECT_FALSE(ports.confirm(host, start));
  EXPECT_FALSE(ports.confirm(host, start + 499ms));
  ports.on_packet(loopback(AF_INET6), start + 499ms);
  EXPECT_TRUE(ports.confirm(host, start + 500ms));
  ports.on_packet(host, start + 500ms);
  EXPECT_FALSE(ports.confirm(host, start + 600ms));
  EXPECT_FALSE(ports.confirm(host, start + 10s));
}

}  // namespace
}  // namespace ndverbs::soft::roce
