// The adapter cut off, or on too small a path. Each case has a process of its own.
#include "soft/nd/client.hpp"
#include "support/child.hpp"
#include "support/linux/private_network.hpp"
#include "support/log.hpp"

namespace ndverbs::test {
namespace {

TEST(Path, ACutLinkIsNoticed) {
  if (delegated_to_child({{"NDVERBS_SOFT_TIMEOUT_MS", "1000"}})) return;
  const PrivateNetwork network;
  ConnectedPair roce(setting("NDVERBS_SOFT", "roce"));
  ConnectedPair iwarp;
  // The timeout runs from the cut, and a send posted after it is only cancelled. Filling this much
  // memory can take as long under a sanitizer, so it comes first.
  const spi::Sge on_iwarp = iwarp.active_host.memory(Data(8 << 20)).sge();
  const spi::Sge on_roce = roce.active_host.memory(Data(8 << 20)).sge();
  const Log log([&] {
    // RoCE's timeout runs from the last packet heard. With no receive, this Send waits for the cut.
    EXPECT_OK(roce.active.queues->Send(tag(1), &on_roce, 1, 0));
    network.set_up(false);
    EXPECT_OK(iwarp.active.queues->Send(tag(1), &on_iwarp, 1, 0));
    for (Pair* const pair : {&iwarp, &roce}) {
      EXPECT_EQ(pair->active.await(1), (Dones{{1, spi::kIoTimeout}}));
      EXPECT_OK(pair->active.disconnected.wait());
      EXPECT_OK(pair->passive.disconnected.wait());
    }
  });
  EXPECT_TRUE(log.has_line({"RoCE", "stopped answering"}));
  EXPECT_FALSE(log.has_line({"MTU"}));
}

TEST(Path, ACallToAHostThatIsNotOnTheLinkDoesNotWaitForTheTimeout) {
  if (delegated_to_child({})) return;
  const PrivateNetwork network;
  network.add_empty_link();
  // Linux goes on asking for 100 s, and reports nothing meanwhile.
  network.ip("ntable change name arp_cache dev ours mcast_probes 100");
  Pair roce(setting("NDVERBS_SOFT", "roce"));
  Pair iwarp;
  for (Pair* const pair : {&iwarp, &roce}) {
    pair->active.begin_connect(address_of(PrivateNetwork::kAbsentHost, 7471));
  }
  for (Pair* const pair : {&iwarp, &roce}) {
    EXPECT_STATUS(pair->active.step.wait(), spi::kHostUnreachable);
  }
}

TEST(Path, ARoceCallEndsWhenTheNetworkReportsItsHostUnreachable) {
  if (delegated_to_child({{"NDVERBS_SOFT", "roce"}})) return;
  const PrivateNetwork network;
  network.add_empty_link();
  network.ip("ntable change name arp_cache dev ours retrans 50");
  network.ip("route add 198.51.100.0/24 via 192.0.2.77");
  Pair pair;
  pair.active.begin_connect(address_of("198.51.100.1", 7471));
  EXPECT_STATUS(pair.active.step.wait(), spi::kHostUnreachable);
}

TEST(Path, APathTooSmallForTheRoceMtuEndsInAnErrorThatNamesIt) {
  if (delegated_to_child({{"NDVERBS_SOFT", "roce"}})) return;
  const PrivateNetwork network;
  ConnectedPair pair;
  network.set_mtu(1500);
  const Log log([&] {
    pair.active.send(1, Data(100'000));
    EXPECT_EQ(pair.active.await(1), (Dones{{1, spi::kInvalidBufferSize}}));
  });
  EXPECT_TRUE(log.has_line({"RoCE MTU of 4096", "NDVERBS_SOFT_ROCE_MTU"}));
  EXPECT_OK(pair.passive.disconnected.wait());
}

TEST(Path, ARoceMtuThatTheListenerCannotCarryIsNamedToTheCaller) {
  if (delegated_to_child({{"NDVERBS_SOFT", "roce"}, {"NDVERBS_SOFT_ROCE_MTU", "4096"}})) return;
  const PrivateNetwork network;
  network.set_mtu(1500);
  Pair pair;
  const Listening listening(pair.passive_host);
  const Log log([&] {
    pair.active.begin_connect(listening.address);
    EXPECT_STATUS(pair.active.step.wait(), spi::kConnectionRefused);
  });
  EXPECT_TRUE(log.has_line({"rejects a RoCE MTU of 4096", "NDVERBS_SOFT_ROCE_MTU"}));
}

}  // namespace
}  // namespace ndverbs::test
