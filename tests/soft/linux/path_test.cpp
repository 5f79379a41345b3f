// The adapter cut off, or on too small a path. Each case has a process of its own.
#include <net/if.h>
#include <sched.h>
#include <sys/ioctl.h>

#include "os/socket.hpp"
#include "soft/nd/client.hpp"
#include "support/child.hpp"
#include "support/log.hpp"

namespace ndverbs::test {
namespace {

// A network of this process's own, whose only link is loopback.
class PrivateNetwork {
 public:
  PrivateNetwork() {
    if (unshare(CLONE_NEWNET) != 0) throw std::runtime_error("no network namespace");
    socket_.open(AF_INET, SOCK_DGRAM);
    set_up(true);
  }

  void set_up(bool up) {
    change(SIOCSIFFLAGS, {.ifr_ifru = {.ifru_flags = up ? short{IFF_UP} : short{0}}});
  }
  void set_mtu(int mtu) { change(SIOCSIFMTU, {.ifr_ifru = {.ifru_mtu = mtu}}); }

 private:
  void change(unsigned long what, ifreq request) {
    std::ranges::copy("lo", request.ifr_name);
    ASSERT_EQ(ioctl(socket_.handle(), what, &request), 0);
  }

  os::Socket socket_;
};

TEST(Path, ACutLinkIsNoticed) {
  if (delegated_to_child({{"NDVERBS_SOFT_TIMEOUT_MS", "1000"}})) return;
  PrivateNetwork network;
  ConnectedPair roce(setting("NDVERBS_SOFT", "roce"));
  ConnectedPair iwarp;
  // The time-out runs from the cut, and a send posted after it is only cancelled. Filling this much
  // memory can take as long under a sanitizer, so it comes first.
  const spi::Sge on_iwarp = iwarp.active_host.memory(Data(8 << 20)).sge();
  const spi::Sge on_roce = roce.active_host.memory(Data(8 << 20)).sge();
  network.set_up(false);
  EXPECT_OK(roce.active.queues->Send(tag(1), &on_roce, 1, 0));
  EXPECT_OK(iwarp.active.queues->Send(tag(1), &on_iwarp, 1, 0));
  for (Pair* const pair : {&iwarp, &roce}) {
    EXPECT_EQ(pair->active.await(1), (Dones{{1, spi::kIoTimeout}}));
    EXPECT_OK(pair->active.disconnected.wait());
    EXPECT_OK(pair->passive.disconnected.wait());
  }
}

TEST(Path, APathTooSmallForTheRoceMtuEndsInAnErrorThatNamesIt) {
  if (delegated_to_child({{"NDVERBS_SOFT", "roce"}})) return;
  PrivateNetwork network;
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
  PrivateNetwork network;
  network.set_mtu(1500);
  Pair pair;
  const Listening listening(pair.passive_host);
  const Log log([&] {
    pair.active.begin_connect(listening.address);
    EXPECT_STATUS(pair.active.step.wait(), spi::kConnectionRefused);
  });
  EXPECT_TRUE(log.has_line({"refuses a RoCE MTU of 4096", "NDVERBS_SOFT_ROCE_MTU"}));
}

}  // namespace
}  // namespace ndverbs::test
