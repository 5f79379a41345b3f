#include "core/device/traits.hpp"

#include <gtest/gtest.h>

#include "core/device/adapter.hpp"
#include "os/module.hpp"
#include "support/process.hpp"

namespace ndverbs::core {
namespace {

TEST(Traits, TransportIsGuessedOnlyWhenThatIsSafe) {
  using enum spi::Transport;
  struct Card {
    const char* name;
    UINT16 vendor;
    ULONG request_room;
    os::LinkKind link;
    spi::Transport expected;
  };
  constexpr auto kEthernet = os::LinkKind::kEthernet;
  for (const Card& card : {
           Card{"ConnectX", 0x15B3, 56, kEthernet, kRoce},
           {"ConnectX on IPoIB", 0x15B3, 56, os::LinkKind::kInfiniBand, kInfiniBand},
           {"Mellanox with room that RoCE lacks", 0x15B3, 512, kEthernet, kUnknown},
           {"Chelsio", 0x1425, 56, kEthernet, kIwarp},
           {"Intel with iWARP's room", 0x8086, 508, kEthernet, kIwarp},
           {"Intel, which has both", 0x8086, 56, kEthernet, kUnknown},
           {"a new vendor", 0x1234, 56, kEthernet, kUnknown},
       }) {
    EXPECT_EQ(guess_transport({.vendor_id = card.vendor, .max_caller_data = card.request_room},
                              card.link),
              card.expected)
        << card.name;
  }
}

Traits loopback_traits() { return Adapter(AdapterAddresses().all().front()).traits(); }

TEST(Traits, SettingsOverrideAGuess) {
  const test::ScopedVariable named("NDVERBS_PROVIDERS", os::packaged_library_path("ndprofile"));
  const test::ScopedVariable profile("NDVERBS_TEST_PROFILE", "connectx5");
  EXPECT_FALSE(loopback_traits().defers_first_send);
  EXPECT_TRUE(loopback_traits().swaps_tokens);
  const test::ScopedVariable transport("NDVERBS_TRANSPORT", "iWARP");
  const test::ScopedVariable order("NDVERBS_TOKEN_ORDER", "host");
  EXPECT_TRUE(loopback_traits().defers_first_send);
  EXPECT_FALSE(loopback_traits().swaps_tokens);
}

TEST(Traits, AdapterThatDescribesItselfIsBelieved) {
  const test::ScopedVariable transport("NDVERBS_TRANSPORT", "ib");
  const test::ScopedVariable order("NDVERBS_TOKEN_ORDER", "host");
  const Traits traits = loopback_traits();
  EXPECT_EQ(traits.transport, spi::Transport::kIwarp);
  EXPECT_FALSE(traits.defers_first_send);
  EXPECT_TRUE(traits.swaps_tokens);
}

}  // namespace
}  // namespace ndverbs::core
