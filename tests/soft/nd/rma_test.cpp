#include <array>
#include <atomic>
#include <bitset>
#include <set>
#include <thread>

#include "soft/nd/client.hpp"

namespace ndverbs::test {
namespace {

TEST(Rma, ATargetThatMakesNoCallsIsReadAndWritten) {
  for (const Environment& settings :
       {setting("NDVERBS_SOFT_FRAME_SIZE", "64k"), setting("NDVERBS_SOFT_CRC", "on")}) {
    ConnectedPair pair(settings);
    for (const std::size_t size : {1, 1000, 70'001, 4 << 20}) {
      const Memory& target = pair.passive_host.memory(Data(size));
      Memory& source = pair.active_host.memory(pattern(size));
      Memory& sink = pair.active_host.memory(Data(size), spi::kMrLocalWrite);
      EXPECT_OK(pair.active.write(1, source.sge(), target.address(), target.token()));
      EXPECT_OK(pair.active.read(2, sink.sge(), target.address(), target.token()));
      EXPECT_EQ(pair.active.await(2), (Dones{{1}, {2}}));
      EXPECT_TRUE(sink.bytes == source.bytes) << size;
    }
    EXPECT_EQ(pair.active_host.counter("reads"), 4U);
    EXPECT_EQ(pair.active_host.counter("bytes_written"), 1 + 1000 + 70'001 + (4U << 20U));
  }
}

TEST(Rma, BothEndsMayReadMoreThanTheSocketsHoldAtOnce) {
  constexpr std::size_t kSize = 2 << 20;
  constexpr std::size_t kReads = 12;
  ConnectedPair pair({}, {.reads = 8});
  const Memory& active_source = pair.active_host.memory(pattern(kSize, 1));
  const Memory& passive_source = pair.passive_host.memory(pattern(kSize, 2));
  Memory& active_sink = pair.active_host.memory(Data(kSize));
  Memory& passive_sink = pair.passive_host.memory(Data(kSize));
  for (std::size_t i = 0; i < kReads; ++i) {
    EXPECT_OK(
        pair.active.read(0, active_sink.sge(), passive_source.address(), passive_source.token()));
    EXPECT_OK(
        pair.passive.read(0, passive_sink.sge(), active_source.address(), active_source.token()));
  }
  EXPECT_EQ(pair.active.await(kReads), Dones(kReads));
  EXPECT_EQ(pair.passive.await(kReads), Dones(kReads));
  EXPECT_TRUE(active_sink.bytes == passive_source.bytes &&
              passive_sink.bytes == active_source.bytes);
}

TEST(Rma, TheRemoteTokenIsTheKeyInNetworkOrder) {
  Host host;
  const Memory& memory = host.memory(Data(1));
  EXPECT_EQ(memory.token(), htonl(memory.region->GetLocalToken()));
}

// A counter, or the same seed for each opening, would give these away.
TEST(Rma, KeysDoNotFollowFromEarlierOnes) {
  constexpr int kKeys = 200;
  std::set<UINT32> steps;
  std::array<int, 32> ones{};
  for (int opening = 0; opening < 2; ++opening) {
    Host host;
    for (UINT32 before = 0; host.memories.size() < kKeys;) {
      const UINT32 key = host.memory(Data(1)).token();
      steps.insert(key - std::exchange(before, key));
      for (std::size_t bit = 0; bit < ones.size(); ++bit)
        ones[bit] += std::bitset<32>(key)[bit] ? 1 : 0;
    }
  }
  EXPECT_GT(steps.size(), 2 * kKeys - 5);
  for (const int count : ones) EXPECT_NEAR(count, kKeys, kKeys / 2.0);  // Ten standard deviations.
}

TEST(Rma, AKeyOfAnotherOpeningOfTheAdapterIsDenied) {
  ConnectedPair pair;
  Host other;
  const Memory& foreign = other.memory(pattern(8));
  const Memory& own = pair.passive_host.memory(pattern(8));
  Memory& sink = pair.active_host.memory(Data(16));
  EXPECT_OK(pair.active.read(1, sink.sge(0, 8), own.address(), own.token()));
  EXPECT_OK(pair.active.read(2, sink.sge(8, 8), foreign.address(), foreign.token()));
  EXPECT_EQ(pair.active.await(2), (Dones{{1}, {2, spi::kAccessViolation}}));
  EXPECT_EQ(sink.bytes, pattern(8) + Data(8));
}

TEST(Rma, ARegionIsLeftAloneOnceDeregisteredInTheMiddleOfATransfer) {
  constexpr std::size_t kSize = 1 << 20;
  constexpr std::size_t kRequests = 60;
  const Data secret(kSize, std::byte{0xee});
  for (const char* const transport : {"iwarp", "roce"}) {
    for (const auto post : {&End::write, &End::read}) {
      SCOPED_TRACE(std::string(transport) + (post == &End::read ? " read" : " write"));
      ConnectedPair pair(setting("NDVERBS_SOFT", transport));
      Memory& region = pair.passive_host.memory(Data(kSize));
      Memory& own = pair.active_host.memory(Data(kSize));
      const UINT32 token = region.token();
      const auto post_one = [&] {
        EXPECT_OK((pair.active.*post)(0, own.sge(), region.address(), token));
      };
      for (std::size_t i = 1; i < kRequests; ++i) post_one();
      EXPECT_EQ(pair.active.await(1), Dones(1));

      Request removal;
      removal.begun(*region.region, region.region->Deregister(removal.get()));
      EXPECT_OK(removal.wait());
      std::ranges::copy(secret, region.bytes.begin());
      post_one();  // In case all the others were done.

      pair.active.await(kRequests - 1);
      EXPECT_OK(pair.passive.disconnected.wait());
      EXPECT_OK(pair.active.disconnected.wait());
      EXPECT_TRUE(region.bytes == secret);
      EXPECT_TRUE(own.bytes == Data(kSize));
    }
  }
}

TEST(Rma, APeerThatOffersNoReadsStillConnectsAndCanBeWritten) {
  Pair pair;
  pair.active.shape.reads = 0;
  connect(pair.active, pair.passive);
  const Memory& target = pair.active_host.memory(Data(4));
  Memory& own = pair.passive_host.memory(pattern(4));
  EXPECT_OK(pair.passive.write(1, own.sge(), target.address(), target.token()));
  EXPECT_OK(pair.passive.read(2, own.sge(), target.address(), target.token()));
  EXPECT_EQ(pair.passive.await(2), (Dones{{1}, {2, spi::kDataError}}));
  EXPECT_OK(pair.active.disconnected.wait());
  EXPECT_EQ(target.bytes, pattern(4));
}

TEST(Rma, AWriteIsWholeOnceItsLastByteShows) {
  constexpr std::size_t kSize = 300'000;
  ConnectedPair pair(setting("NDVERBS_SOFT_FRAME_SIZE", "64k"));
  Memory& target = pair.passive_host.memory(Data(kSize));
  Memory& source = pair.active_host.memory(pattern(kSize - 1) + hex("01"));
  EXPECT_OK(pair.active.write(1, source.sge(), target.address(), target.token()));
  while (std::atomic_ref(target.bytes.back()).load() == std::byte{0}) std::this_thread::yield();
  EXPECT_TRUE(target.bytes == source.bytes);
}

}  // namespace
}  // namespace ndverbs::test
