// Memory that the client frees while it is registered ends the connection, and not the process.
#include "soft/nd/client.hpp"
#include "support/pages.hpp"

namespace ndverbs::test {
namespace {

constexpr std::size_t kRegionSize = 16 * Pages::kSize;

struct FreedCase {
  const char* transport;
  const char* crc;
  // A long transfer reaches the freed pages through a socket call, and a short one through a copy.
  std::size_t size;
};

// The passive end has a region whose last pages are gone, and each transfer ends inside those.
class FreedPages : public testing::TestWithParam<FreedCase> {
 protected:
  FreedPages() {
    require(region->Register(pages.data(), kRegionSize, kAllRights, Request().get()));
    pages.take_away(kRegionSize - Pages::kSize, Pages::kSize);
  }

  spi::Sge freed() const {
    return {pages.data() + kRegionSize - size, static_cast<ULONG>(size), region->GetLocalToken()};
  }
  UINT64 freed_address() const { return reinterpret_cast<std::uintptr_t>(freed().buffer); }

  void expect_local_error() {
    EXPECT_EQ(pair.passive.await(1), (Dones{{1, spi::kAccessViolation}}));
  }

  void TearDown() override {
    EXPECT_OK(pair.passive.disconnected.wait());
    EXPECT_OK(pair.active.disconnected.wait());
  }

  std::size_t size = GetParam().size;
  Pages pages{kRegionSize};
  ConnectedPair pair{
      {{"NDVERBS_SOFT", GetParam().transport}, {"NDVERBS_SOFT_CRC", GetParam().crc}}};
  spi::Ref<spi::IND2MemoryRegion> region = pair.passive_host.region();
  Memory& sound = pair.active_host.memory(Data(size));
};

TEST_P(FreedPages, DenyAPeersWrite) {
  EXPECT_OK(pair.active.write(1, sound.sge(), freed_address(), region->GetRemoteToken()));
}

TEST_P(FreedPages, DenyAPeersRead) {
  EXPECT_OK(pair.active.read(1, sound.sge(), freed_address(), region->GetRemoteToken()));
  EXPECT_NE(pair.active.await(1)[0].status, spi::kSuccess);
}

TEST_P(FreedPages, FailAReceive) {
  const spi::Sge sge = freed();
  EXPECT_OK(pair.passive.queues->Receive(tag(1), &sge, 1));
  pair.active.send(2, Data(size));
  expect_local_error();
}

TEST_P(FreedPages, FailASendOfWhichNothingIsDelivered) {
  pair.active.receive(2, size);
  const spi::Sge sge = freed();
  EXPECT_OK(pair.passive.queues->Send(tag(1), &sge, 1, 0));
  expect_local_error();
  EXPECT_EQ(pair.active.await(1), (Dones{{2, spi::kCanceled}}));
}

TEST_P(FreedPages, FailAReadIntoThem) {
  EXPECT_OK(pair.passive.read(1, freed(), sound.address(), sound.token()));
  expect_local_error();
}

INSTANTIATE_TEST_SUITE_P(Each, FreedPages,
                         testing::Values(FreedCase{"iwarp", "off", 100},
                                         FreedCase{"iwarp", "off", kRegionSize},
                                         FreedCase{"iwarp", "on", kRegionSize},
                                         FreedCase{"roce", "off", kRegionSize}));

}  // namespace
}  // namespace ndverbs::test
