// The adapter under pressure, and cut off. Each case has a process of its own.
#include <net/if.h>
#include <poll.h>
#include <sched.h>
#include <sys/ioctl.h>
#include <sys/resource.h>

#include <cstdlib>
#include <ctime>
#include <filesystem>
#include <thread>

#include "os/udp_socket.hpp"
#include "soft/iwarp_frames.hpp"
#include "soft/limits.hpp"
#include "soft/nd/client.hpp"
#include "support/child.hpp"
#include "support/log.hpp"
#include "support/tcp.hpp"

namespace ndverbs::test {
namespace {

using namespace std::chrono_literals;

void limit_descriptors(rlim_t count) {
  rlimit limit{};
  getrlimit(RLIMIT_NOFILE, &limit);
  limit.rlim_cur = count;
  ASSERT_EQ(setrlimit(RLIMIT_NOFILE, &limit), 0);
}

TcpSocket call(const Listening& listening) {
  return TcpSocket::connected_to(std::to_string(listening.address.port()));
}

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

TEST(Limits, TwoThousandSilentHalfSpokenAndNonsenseCallersDoNotKeepAGoodOneOut) {
  if (delegated_to_child({{"NDVERBS_LOG_LEVEL", "info"}})) return;
  limit_descriptors(4096);
  Pair pair;
  const Listening listening(pair.passive_host);
  std::vector<TcpSocket> crowd;
  const Log log([&] {
    const std::string_view openings[] = {"", "MPA ID Req", "GET / HTTP/1.1\r\n"};
    for (int i = 0; i < 2000; ++i) crowd.emplace_back(call(listening)).write(openings[i % 3]);
    connect(pair.active, pair.passive, listening);
  });
  EXPECT_EQ(log.lines_with({"does not speak iWARP"}).size(), 10U);
}

TEST(Limits, WithNoDescriptorLeftAListenerDropsTheSilentOrRestsButNeverSpins) {
  if (delegated_to_child({})) return;
  Pair pair;
  const Listening listening(pair.passive_host);
  os::TcpSocket silent;
  os::TcpSocket good;
  ASSERT_EQ(silent.open(AF_INET, SOCK_STREAM), os::SocketError::kNone);
  ASSERT_EQ(good.open(AF_INET, SOCK_STREAM), os::SocketError::kNone);
  const auto first_free = static_cast<rlim_t>(TcpSocket::bound().handle());

  limit_descriptors(first_free);
  silent.dial(listening.address);
  const std::clock_t before = std::clock();
  std::this_thread::sleep_for(200ms);
  EXPECT_LT(std::clock() - before, CLOCKS_PER_SEC / 20);

  limit_descriptors(first_free + 1);
  good.dial(listening.address);
  while (good.send(mpa_request("0001 0000")).bytes == 0) std::this_thread::yield();
  pair.passive.take_request(listening);
  limit_descriptors(1024);
}

// It asks for MPA markers, and stays once it has been refused.
void add_refused_caller(std::vector<TcpSocket>& crowd, const Listening& listening) {
  const TcpSocket& caller = crowd.emplace_back(call(listening));
  caller.write(std::string_view("MPA ID Req Frame\x80\x01\0\0", 20));
  ASSERT_EQ(caller.read(16), "MPA ID Rep Frame");
}

std::size_t descriptors_open() {
  return std::distance(std::filesystem::directory_iterator("/proc/self/fd"), {});
}

TEST(Limits, RefusedCallersThatStayAreBoundedAndMakeRoomForAGoodOne) {
  if (delegated_to_child({{"NDVERBS_LOG_LEVEL", "off"}})) return;
  limit_descriptors(4096);
  Pair pair;
  const Listening listening(pair.passive_host);
  std::vector<TcpSocket> crowd;
  const std::size_t before = descriptors_open();
  while (crowd.size() < soft::kMaxLingeringRefusals + 100) add_refused_caller(crowd, listening);
  EXPECT_LE(descriptors_open() - before - crowd.size(), soft::kMaxLingeringRefusals);

  os::TcpSocket good;
  ASSERT_EQ(good.open(AF_INET, SOCK_STREAM), os::SocketError::kNone);
  const auto first_free = static_cast<rlim_t>(TcpSocket::bound().handle());
  limit_descriptors(first_free);
  good.dial(listening.address);
  while (good.send(mpa_request("0001 0000")).bytes == 0) std::this_thread::yield();
  pair.passive.take_request(listening);
  limit_descriptors(4096);
}

TEST(Limits, ACutLinkIsNoticed) {
  if (delegated_to_child({{"NDVERBS_SOFT_TIMEOUT_MS", "1000"}})) return;
  PrivateNetwork network;
  ConnectedPair roce(setting("NDVERBS_SOFT", "roce"));
  ConnectedPair iwarp;
  network.set_up(false);
  iwarp.active.send(1, Data(8 << 20));
  roce.active.send(1, Data(8 << 20));
  for (Pair* const pair : {&iwarp, &roce}) {
    EXPECT_EQ(pair->active.await(1), (Dones{{1, spi::kIoTimeout}}));
    EXPECT_OK(pair->active.disconnected.wait());
  }
  EXPECT_OK(roce.passive.disconnected.wait());
}

TEST(Limits, APathTooSmallForTheRoceMtuEndsInAnErrorThatNamesIt) {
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

TEST(Limits, ARoceMtuThatTheListenerCannotCarryIsNamedToTheCaller) {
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

TEST(UdpSocket, GivesWhatAPeerSentAndThenThatItsPortIsClosedThoughNobodyWatches) {
  os::UdpSocket ours;
  os::UdpSocket peer;
  ASSERT_EQ(ours.open_at(address_of("127.0.0.1")), os::SocketError::kNone);
  ASSERT_EQ(peer.open_at(address_of("127.0.0.2")), os::SocketError::kNone);
  const os::SocketAddress gone = peer.local_address();
  Data bytes(os::UdpSocket::kReceiveSlotBytes);
  const os::Burst word{soft::Bytes(bytes).first(4), 4};
  peer.send(ours.local_address(), {&word, 1});
  peer.close();
  ours.send(gone, {&word, 1});
  pollfd report{ours.handle(), 0, 0};
  ASSERT_EQ(poll(&report, 1, 20'000), 1);

  os::ReceivedBurst burst;
  EXPECT_EQ(ours.receive(bytes.data(), {&burst, 1}).size(), 1U);
  EXPECT_TRUE(ours.take_refusal(false) == gone);
}

}  // namespace
}  // namespace ndverbs::test
