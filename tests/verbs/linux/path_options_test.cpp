// What rdma_set_option and the settings put on the wire. Each case has a process of its own.
#include <gtest/gtest.h>

#include <array>
#include <set>

#include "os/socket.hpp"
#include "support/child.hpp"
#include "support/linux/private_network.hpp"
#include "verbs/fixture/endpoint.hpp"

namespace ndverbs::test {
namespace {

// The RoCE packets on loopback.
struct RoceCapture {
  RoceCapture() { EXPECT_EQ(socket.open(AF_INET, SOCK_RAW, IPPROTO_UDP), os::SocketError::kNone); }

  void read_all() {
    constexpr std::size_t kBth = 28;
    constexpr std::size_t kMad = kBth + 20;
    constexpr std::size_t kBody = kMad + 24;
    std::array<std::uint8_t, 400> packet{};
    while (recv(socket.handle(), packet.data(), packet.size(), 0) > 0) {
      if (packet[kBth] != 0x64) {
        opcodes.insert(packet[kBth]);
        classes.insert(packet[1]);
        source_ports.insert((packet[20] << 8) | packet[21]);
      } else if (packet[kMad + 17] == 0x10) {
        requested_class = packet[kBody + 92];
        requested_timeout = packet[kBody + 95] >> 3;
      } else if (packet[kMad + 17] == 0x13) {
        replied_delay = packet[kBody + 26] >> 3;
      }
    }
  }

  PrivateNetwork network;
  os::Socket socket;
  // The values seen in all packets except the CM's MADs.
  std::set<int> opcodes;
  std::set<int> classes;
  std::set<int> source_ports;
  int requested_class = -1;
  int requested_timeout = -1;
  int replied_delay = -1;
};

bool delegated_on_roce(Environment settings = {}) {
  settings.insert(settings.end(), {{"NDVERBS_SOFT", "roce"}, {"NDVERBS_PROVIDERS", ""}});
  return delegated_to_child(settings);
}

void set_byte_option(rdma_cm_id& id, int name, std::uint8_t value) {
  must(rdma_set_option(&id, RDMA_OPTION_ID, name, &value, sizeof value));
}

TEST(PathOptions, ByDefaultACardIsAskedToWaitSeconds) {
  if (delegated_on_roce()) return;
  RoceCapture capture;
  Pair pair;
  expect_delivery(pair.client, pair.server);
  capture.read_all();
  EXPECT_EQ(std::pair(capture.requested_timeout, capture.replied_delay), std::pair(19, 19));
  EXPECT_EQ(capture.classes, std::set{0});
}

TEST(PathOptions, OfTheProgramWinOverTheSettingsAndThePeerAdoptsTheClass) {
  if (delegated_on_roce({{"NDVERBS_SOFT_ROCE_TOS", "32"}, {"NDVERBS_SOFT_ROCE_ACK_TIMEOUT", "20"}}))
    return;
  RoceCapture capture;
  const Listener listener;
  set_byte_option(*listener.id, RDMA_OPTION_ID_ACK_TIMEOUT, 21);
  End client(listener.host, listener.port());
  set_byte_option(*client.id, RDMA_OPTION_ID_TOS, 106);
  set_byte_option(*client.id, RDMA_OPTION_ID_ACK_TIMEOUT, 16);
  client.create_queue_pair();
  End server = establish(client, listener);
  expect_delivery(client, server);
  capture.read_all();
  EXPECT_EQ(capture.requested_class, 106);
  EXPECT_EQ(capture.classes, std::set{106});
  EXPECT_EQ(std::pair(capture.requested_timeout, capture.replied_delay), std::pair(16, 21));

  // The client gives up after 2 s, and not after the usual minute.
  capture.network.set_up(false);
  client.post_send("lost");
  EXPECT_EQ(next_completion(*client.sends).status, IBV_WC_RETRY_EXC_ERR);
}

TEST(PathOptions, OnARawSocketEachEndHasItsOwnPortAndAnEcnMarkCausesACnp) {
  // Both ECN bits are set, as if by a switch.
  if (delegated_on_roce({{"NDVERBS_SOFT_ROCE_TOS", "107"}, {"NDVERBS_SOFT_ROCE_SOCKET", "raw"}}))
    return;
  RoceCapture capture;
  Pair pair;
  expect_delivery(pair.client, pair.server);
  capture.read_all();
  EXPECT_EQ(capture.classes, std::set{107});
  EXPECT_TRUE(capture.opcodes.contains(0x81));
  EXPECT_GE(*capture.source_ports.begin(), 49152);
}

}  // namespace
}  // namespace ndverbs::test
