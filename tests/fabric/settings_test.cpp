// What a user who has chosen no log level hears of mistaken settings.
#include <gtest/gtest.h>

#include <cstring>

#include "fabric/fixture/info.hpp"
#include "os/platform.hpp"
#include "support/child.hpp"
#include "support/log.hpp"

namespace ndverbs::test {
namespace {

TEST(Settings, MistakesAreWarnedOfOnceByDefault) {
  if (delegated_to_child({{"FI_NDVERBS_TX_SIZE", "lots"},
                          {"FI_NDVERBS_RX_SIZE", " "},
                          {"NDVERBS_SOTF", "roce"}})) {
    return;
  }
  set_environment("FI_LOG_LEVEL", "");
  set_environment("NDVERBS_LOG_LEVEL", "");
  const Log log([] {
    local_info();
    local_info();
  });
  EXPECT_EQ(log.lines_with({"FI_NDVERBS_TX_SIZE", "lots"}).size(), 1U);
  EXPECT_EQ(log.lines_with({"NDVERBS_SOTF"}).size(), 1U);
  EXPECT_FALSE(log.has_line({"RX_SIZE"}));
}

// Only our own libfabric lets the provider answer as verbs.
TEST(Settings, SizesForVerbsApplyWhereWeAnswerAsVerbs) {
  if (delegated_to_child({{"FI_VERBS_TX_SIZE", "100"},
                          {"FI_VERBS_RX_SIZE", "50"},
                          {"FI_NDVERBS_RX_SIZE", "60"},
                          {"FI_VERBS_TX_IOV_LIMIT", "few"}})) {
    return;
  }
  EXPECT_NE(local_info()->tx_attr->size, 100U);
  if (!os::kWindows) return;
  const Log log([] {
    const Info info = local_info([](fi_info& hints) {
      std::free(std::exchange(hints.fabric_attr->prov_name, strdup("verbs")));
    });
    EXPECT_EQ(info->tx_attr->size, 100U);
    EXPECT_EQ(info->rx_attr->size, 60U);
  });
  EXPECT_TRUE(log.has_line({"FI_VERBS_TX_IOV_LIMIT", "few"}));
}

}  // namespace
}  // namespace ndverbs::test
