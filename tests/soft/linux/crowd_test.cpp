// An iWARP listener among many peers that connect and never close. Each case has a process of its
// own.
#include <malloc.h>
#include <sys/resource.h>

#include <cstdio>
#include <ctime>
#include <thread>

#include "os/socket.hpp"
#include "soft/limits.hpp"
#include "soft/nd/foreign_peer.hpp"
#include "support/child.hpp"
#include "support/linux/holdings.hpp"
#include "support/log.hpp"

namespace ndverbs::test {
namespace {

using namespace std::chrono_literals;

constexpr rlim_t kAmpleDescriptors = 2 * soft::kMaxPendingHandshakes + 100;

// The timeout is long, so that it cannot do the work that a case expects of a limit.
const Environment kQuietAndPatient{{"NDVERBS_LOG_LEVEL", "off"},
                                   {"NDVERBS_SOFT_TIMEOUT_MS", "3600000"}};

void limit_descriptors(rlim_t count) {
  rlimit limit{};
  getrlimit(RLIMIT_NOFILE, &limit);
  limit.rlim_cur = count;
  ASSERT_EQ(setrlimit(RLIMIT_NOFILE, &limit), 0);
}

bool is_still_held(const TcpSocket& caller) { return !becomes_readable(caller.handle(), 0); }

// `good` is open already, since there may be no descriptor for it.
void expect_a_request(os::TcpSocket& good, const Listening& listening, End& end) {
  good.start_connect(listening.address);
  while (good.send(mpa_request("0001 0000")).bytes == 0) std::this_thread::yield();
  end.take_request(listening);
}

void expect_room_with_no_descriptor_left(const Listening& listening, Host& host) {
  End end(host);
  os::TcpSocket good;
  ASSERT_EQ(good.open(AF_INET, SOCK_STREAM), os::SocketError::kNone);
  const auto first_free = static_cast<rlim_t>(TcpSocket::bound().handle());
  limit_descriptors(first_free);
  expect_a_request(good, listening, end);
  limit_descriptors(kAmpleDescriptors);
}

TEST(Crowd, OfTwoThousandSilentAndHalfSpokenAndMoreNonsenseCallersDoesNotKeepAGoodOneOut) {
  if (delegated_to_child({{"NDVERBS_LOG_LEVEL", "info"}})) return;
  limit_descriptors(kAmpleDescriptors);
  Pair pair;
  const Listening listening(pair.passive_host);
  std::vector<TcpSocket> crowd;
  // mallinfo2 does not see a sanitizer's heap.
  const std::size_t heap_before = mallinfo2().uordblks;
  const Log log([&] {
    const std::string_view openings[] = {"GET / HTTP/1.1\r\n", "MPA ID Req", ""};
    for (int i = 0; i < 3000; ++i) crowd.emplace_back(caller_of(listening)).write(openings[i % 3]);
    connect(pair.active, pair.passive, listening);
  });
  EXPECT_TRUE(is_still_held(crowd.back())) << "it waited for their deadline";
  const auto growth = static_cast<std::ptrdiff_t>(mallinfo2().uordblks - heap_before);
  std::printf("2,000 held callers take %td KiB\n", growth / 1024);
  EXPECT_LT(growth, 2000 * 4096);
  EXPECT_EQ(log.lines_with({"does not speak iWARP"}).size(), 10U);
}

TEST(Crowd, PastTheLimitOfHandshakesLosesItsOldest) {
  if (delegated_to_child(kQuietAndPatient)) return;
  limit_descriptors(kAmpleDescriptors);
  Pair pair;
  const Listening listening(pair.passive_host);
  std::vector<TcpSocket> crowd;
  const std::size_t before = descriptors_open();
  while (crowd.size() < soft::kMaxPendingHandshakes + 20) crowd.push_back(caller_of(listening));
  // Callers are taken in order, so this one comes after them all.
  const TcpSocket good = caller_of(listening);
  accept_caller(good, listening, pair.passive);
  // Its two ends count too, and for a moment a caller that is about to displace another.
  EXPECT_LE(descriptors_open() - before - crowd.size(), soft::kMaxPendingHandshakes + 3);
  expect_close(crowd.front());
  EXPECT_TRUE(is_still_held(crowd.back()));
}

TEST(Crowd, WithNoDescriptorLeftAListenerDropsTheSilentOrPausesButNeverSpins) {
  if (delegated_to_child({})) return;
  Pair pair;
  const Listening listening(pair.passive_host);
  os::TcpSocket silent;
  os::TcpSocket good;
  ASSERT_EQ(silent.open(AF_INET, SOCK_STREAM), os::SocketError::kNone);
  ASSERT_EQ(good.open(AF_INET, SOCK_STREAM), os::SocketError::kNone);
  const auto first_free = static_cast<rlim_t>(TcpSocket::bound().handle());

  limit_descriptors(first_free);
  silent.start_connect(listening.address);
  const std::clock_t before = std::clock();
  std::this_thread::sleep_for(200ms);
  EXPECT_LT(std::clock() - before, CLOCKS_PER_SEC / 20);

  limit_descriptors(first_free + 1);
  expect_a_request(good, listening, pair.passive);
  limit_descriptors(kAmpleDescriptors);
}

// Each caller keeps its socket open after `offend` has had it rejected.
template <class Offend>
void expect_rejected_peers_to_be_bounded_and_give_way(Offend offend) {
  if (delegated_to_child(kQuietAndPatient)) return;
  limit_descriptors(kAmpleDescriptors);
  Host host;
  const Listening listening(host);
  std::vector<TcpSocket> crowd;
  const std::size_t before = descriptors_open();
  while (crowd.size() < soft::kMaxRejectedPeers + 100) {
    offend(crowd.emplace_back(caller_of(listening)), listening, host);
  }
  EXPECT_LE(descriptors_open() - before - crowd.size(), soft::kMaxRejectedPeers);
  expect_room_with_no_descriptor_left(listening, host);
}

TEST(Crowd, OfRejectedCallersIsBoundedAndGivesWay) {
  expect_rejected_peers_to_be_bounded_and_give_way(
      [](const TcpSocket& caller, const Listening&, Host&) {
        say(caller, mpa_request("8001 0000"));  // It asks for markers.
        ASSERT_EQ(caller.read(16), "MPA ID Rep Frame");
      });
}

TEST(Crowd, OfPeersThatBrokeTheProtocolIsBoundedAndGivesWay) {
  expect_rejected_peers_to_be_bounded_and_give_way(
      [](const TcpSocket& caller, const Listening& listening, Host& host) {
        End end(host);
        accept_caller(caller, listening, end);
        say(caller, empty_response());  // To a Read that nobody made.
        EXPECT_OK(end.disconnected.wait());
      });
}

TEST(Crowd, APeerThatStaysAfterOurCloseGivesWayButNotOneThatHasSendsToRead) {
  if (delegated_to_child(kQuietAndPatient)) return;
  Host host;
  const Listening listening(host);
  constexpr std::size_t kSent = 100'000;
  const TcpSocket slow = caller_of(listening);
  const int small = 16'384;
  setsockopt(slow.handle(), SOL_SOCKET, SO_RCVBUF, &small, sizeof small);
  const TcpSocket staying = caller_of(listening);
  for (const TcpSocket* const peer : {&slow, &staying}) {
    End end(host);
    accept_caller(*peer, listening, end);
    say(*peer, empty_write());
    end.send(1, Data(peer == &slow ? kSent : 1));
    EXPECT_EQ(end.await(1), (Dones{{1}}));
  }
  staying.read(kSent);  // Up to our FIN.
  expect_room_with_no_descriptor_left(listening, host);

  say(slow, empty_write());  // A closed socket would answer with a reset.
  EXPECT_GT(slow.read(2 * kSent).size(), kSent);
}

}  // namespace
}  // namespace ndverbs::test
