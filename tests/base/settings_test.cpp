#include "base/settings.hpp"

#include <gtest/gtest.h>

#include "base/log.hpp"
#include "support/child.hpp"
#include "support/log.hpp"

namespace ndverbs::base {
namespace {

constexpr const char* kSetting = "NDVERBS_TEST_SETTING";

TEST(Settings, GoodValuesAreTakenInAnyCase) {
  test::set_environment(kSetting, "2K");
  EXPECT_EQ(size_setting(kSetting, {2048, 2048}), 2048U);
  test::set_environment(kSetting, "RoCE ");
  EXPECT_EQ(choice_setting(kSetting, {"iwarp", "roce"}), 1U);
  test::set_environment(kSetting, "Yes");
  EXPECT_EQ(switch_setting(kSetting), true);
  test::set_environment(kSetting, "0");
  EXPECT_EQ(switch_setting(kSetting), false);
  test::set_environment(kSetting, "");
  EXPECT_EQ(switch_setting(kSetting), std::nullopt);
}

TEST(Settings, BadValueIsNamedOnOneLineWithTheGoodOnes) {
  test::set_environment(kSetting, "9\n{}%s");
  const test::Log log([] {
    EXPECT_EQ(choice_setting(kSetting, {"iwarp", "roce"}), std::nullopt);
    EXPECT_EQ(checked_size("DEPTH", "9", {1, 8}), std::nullopt);
  });
  EXPECT_TRUE(log.has_line({kSetting, "9\\x0a{}%s", "iwarp, roce"}));
  EXPECT_TRUE(log.has_line({"DEPTH", "'9'", "1 to 8"}));
}

test::Log log_at_both_levels() {
  return test::Log([] {
    warn("first");
    info("second");
  });
}

TEST(Settings, OnlyWarningsAreLoggedByDefault) {
  const test::Log log = log_at_both_levels();
  EXPECT_TRUE(log.has_line({"warn: first"}));
  EXPECT_FALSE(log.has_line({"second"}));
}

TEST(Settings, LogLevelAddsDetail) {
  if (test::delegated_to_child({{"NDVERBS_LOG_LEVEL", "Info"}})) return;
  EXPECT_TRUE(log_at_both_levels().has_line({"info: second"}));
}

}  // namespace
}  // namespace ndverbs::base
