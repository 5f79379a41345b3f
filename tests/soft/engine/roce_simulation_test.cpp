// Two engines on a network that loses, repeats and reorders packets.
#include <cstring>
#include <map>

#include "soft/engine/roce_rig.hpp"

namespace ndverbs::test {
namespace {

using namespace std::chrono_literals;

constexpr std::uintptr_t kRequestsEach = 40;
constexpr std::uintptr_t kFirstReceive = 1000;

struct Weather {
  unsigned loss_percent = 0;
  soft::Time cut_at = soft::kNever;  // From then on nothing arrives.
  unsigned repeat_percent = 3;
  unsigned detour_percent = 5;
};

Data word(std::uint64_t value) {
  Data bytes(sizeof value);
  std::memcpy(bytes.data(), &value, sizeof value);
  return bytes;
}

// What one end asks for, and what must come of it.
struct Player {
  explicit Player(const roce::QpAttributes& attributes) : rig(attributes) {}

  void plan(Player& peer, std::mt19937& random) {
    for (std::uintptr_t number = 0; number < kRequestsEach; ++number) {
      const std::size_t sizes[] = {0, random() % 600, 512, random() % 12'000};
      const Data data = pattern(sizes[random() % 4], random());
      const ULONG flags = random() % 8 == 0 ? spi::kOpReadFence : 0;
      const unsigned kind = random() % 4;
      Region& own = rig.region(kind == 0 ? Data(data.size()) : data);
      const Region& remote = peer.rig.region(kind == 0 ? data : Data(data.size()));
      soft::SendRequest request{tag(number), spi::RequestType::kWrite, flags, remote.address(),
                                remote.key};
      if (kind == 0) request.type = spi::RequestType::kRead;
      if (kind == 1) request.type = spi::RequestType::kSend;
      if (kind == 2) request.immediate = 7;
      if (kind != 1) outcomes.emplace_back(kind == 0 ? &own : &remote, data);
      if (kind == 1 || kind == 2) peer.unposted.emplace_back(data, kind == 1);
      const std::size_t half = data.size() / 2;
      rig.post(request, {own.sge(0, half), own.sge(half, data.size() - half)});
      requests.push_back({number});
    }
  }

  // Every atomic works on one word, so one that is done twice or never changes all later answers.
  void plan_atomics(Player& peer, std::mt19937& random) {
    const Region& counter = peer.rig.region(word(0), soft::kRemoteAtomic);
    const Region& other = peer.rig.region(pattern(700));
    std::uint64_t value = 0;
    for (std::uintptr_t number = 0; number < 5 * kRequestsEach; ++number) {
      requests.push_back({number});
      const unsigned kind = random() % 6;
      if (kind == 0) {
        outcomes.emplace_back(&rig.read(number, 700, other.address(), other.key), other.bytes);
      } else if (kind == 1) {
        rig.write(number, other.bytes, other.address(), other.key);
      } else {
        soft::SendRequest request{tag(number), spi::RequestType::kRead, 0, counter.address(),
                                  counter.key};
        const std::uint64_t step = 1 + random();
        request.atomic = kind == 2 ? spi::Atomic{spi::AtomicKind::kCompareSwap, value, value + step}
                                   : spi::Atomic{spi::AtomicKind::kFetchAdd, step};
        Region& old = rig.region(word(UINT64_MAX));
        rig.post(request, {old.sge()});
        outcomes.emplace_back(&old, word(std::exchange(value, value + step)));
      }
    }
    outcomes.emplace_back(&counter, word(value));
  }

  void post_receive() {
    if (unposted.empty()) return;
    const auto& [data, carries_data] = unposted.front();
    const std::uintptr_t number = kFirstReceive + receives.size();
    const Region& into = rig.receive(number, carries_data ? data.size() : 0);
    if (carries_data) outcomes.emplace_back(&into, data);
    receives.push_back({number, spi::kSuccess, static_cast<ULONG>(data.size())});
    unposted.pop_front();
  }

  bool collect() {
    for (const Done& done : rig.done()) {
      (done.number < kFirstReceive ? done_requests : done_receives).push_back(done);
    }
    return unposted.empty() && done_requests.size() >= requests.size() &&
           done_receives.size() >= receives.size();
  }

  RoceRig rig;
  std::deque<std::pair<Data, bool>> unposted;
  std::vector<std::pair<const Region*, Data>> outcomes;
  Dones requests, receives, done_requests, done_receives;
  bool ended = false;
};

class Simulation {
 public:
  Simulation(unsigned seed, Weather weather, decltype(&Player::plan) plan = &Player::plan)
      : random_(seed), weather_(weather) {
    for (Player& player : players) {
      if (random_() % 2 == 0) player.rig.adapter_state.unexpected_limit = 500;
    }
    (players[0].*plan)(players[1], random_);
    (players[1].*plan)(players[0], random_);
  }

  // Until all is done, or both have given up.
  void run() {
    for (int step = 0; step < 1'000'000; ++step) {
      const bool first_done = play(0);
      if (play(1) && first_done) return;
      soft::Time next = flying_.empty() ? soft::kNever : flying_.begin()->first;
      for (const Player& player : players) {
        if (!player.ended) next = std::min(next, player.rig.connection.deadline());
        if (!player.ended && !player.unposted.empty()) next = std::min(next, now_ + 1ms);
      }
      now_ = std::max(now_, next);
    }
    FAIL() << "stalled";
  }

 private:
  roce::QpAttributes attributes() {
    roce::QpAttributes chosen = kRoceAttributes;
    chosen.ord = 1 + random_() % 4;
    return chosen;
  }

  bool play(std::size_t side) {
    Player& player = players[side];
    RoceRig& rig = player.rig;
    rig.now = now_;
    while (!flying_.empty() && flying_.begin()->first <= now_ &&
           flying_.begin()->second.first == side) {
      if (!player.ended) rig.input(flying_.begin()->second.second);
      flying_.erase(flying_.begin());
    }
    if (player.ended) return true;
    if (random_() % 50 == 0) player.post_receive();
    if (now_ >= rig.connection.deadline()) rig.connection.on_deadline(now_);
    for (const Data& datagram : rig.output()) launch(1 - side, datagram);
    if (rig.connection.fault() != roce::Fault::kNone) {
      rig.end();
      player.ended = true;
    }
    return player.collect() || player.ended;
  }

  void launch(std::size_t to, const Data& datagram) {
    if (now_ >= weather_.cut_at || random_() % 100 < weather_.loss_percent) return;
    for (int copies = random_() % 100 < weather_.repeat_percent ? 2 : 1; copies > 0; --copies) {
      const bool is_late = random_() % 100 < weather_.detour_percent;
      const auto detour = std::chrono::microseconds(is_late ? random_() % 3000 : 0);
      flying_.emplace(now_ + 100us + detour, std::pair(to, datagram));
    }
  }

  std::mt19937 random_;
  Weather weather_;
  soft::Time now_{};
  std::multimap<soft::Time, std::pair<std::size_t, Data>> flying_;

 public:
  Player players[2]{Player(attributes()), Player(attributes())};
};

TEST(RoceSimulation, DeliversEverythingOnceAndInOrderWithLossUpToATenth) {
  for (unsigned seed = 0; seed < 22 && !HasFailure(); ++seed) {
    SCOPED_TRACE(seed);
    Simulation simulation(seed, {.loss_percent = seed % 11});
    simulation.run();
    for (const Player& player : simulation.players) {
      EXPECT_EQ(player.done_requests, player.requests);
      EXPECT_EQ(player.done_receives, player.receives);
      for (const auto& [region, data] : player.outcomes) EXPECT_TRUE(region->bytes == data);
    }
  }
}

TEST(RoceSimulation, DoesEachAtomicOnceWithATenthLostRepeatedAndReordered) {
  for (unsigned seed = 0; seed < 20 && !HasFailure(); ++seed) {
    SCOPED_TRACE(seed);
    Simulation simulation(seed, {.loss_percent = 10, .repeat_percent = 10, .detour_percent = 10},
                          &Player::plan_atomics);
    simulation.run();
    for (const Player& player : simulation.players) {
      EXPECT_EQ(player.done_requests, player.requests);
      for (const auto& [region, data] : player.outcomes) ASSERT_TRUE(region->bytes == data);
    }
  }
}

TEST(RoceSimulation, ACutLinkEndsInOneErrorAndCancelsTheRest) {
  for (unsigned seed = 0; seed < 4; ++seed) {
    SCOPED_TRACE(seed);
    Simulation simulation(seed, {.loss_percent = 5, .cut_at = soft::Time{} + seed * 300us});
    simulation.run();
    for (const Player& player : simulation.players) {
      Dones expected = player.requests;
      auto failed = std::ranges::mismatch(expected, player.done_requests).in1;
      ASSERT_NE(failed, expected.end());
      failed->status = spi::kIoTimeout;
      while (++failed != expected.end()) failed->status = spi::kCanceled;
      EXPECT_EQ(player.done_requests, expected);
    }
  }
}

}  // namespace
}  // namespace ndverbs::test
