#include "base/settings.hpp"

#include <gtest/gtest.h>

#include "base/first_send.hpp"
#include "base/log.hpp"
#include "base/software_choice.hpp"
#include "os/platform.hpp"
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

TEST(Settings, BlankMeansUnset) {
  const test::ScopedVariable blank(kSetting, " \"\"\t");
  const test::Log log([] {
    EXPECT_EQ(text_setting(kSetting), std::nullopt);
    EXPECT_EQ(size_setting(kSetting, {0, 1}), std::nullopt);
    EXPECT_EQ(time_setting(kSetting, {}), std::nullopt);
    EXPECT_EQ(switch_setting(kSetting), std::nullopt);
  });
  EXPECT_FALSE(log.has_line({kSetting}));
}

TEST(Settings, TimeHasAUnitAndARange) {
  const auto grace = [](const char* text) {
    const test::ScopedVariable variable("NDVERBS_FIRST_SEND_GRACE_MS", text);
    return first_send_grace();
  };
  EXPECT_EQ(grace("1m"), std::chrono::minutes(1));
  EXPECT_EQ(grace("Never"), std::nullopt);
  const test::Log log([&] {
    for (int twice = 0; twice < 2; ++twice)
      EXPECT_EQ(grace("61min"), std::chrono::milliseconds(250));
  });
  EXPECT_EQ(log.lines_with({"GRACE_MS", "'61min'", "3600000 ms", "never"}).size(), 1U);
}

TEST(Settings, SoftwareIsSwitchedInAnyUsualWord) {
  for (const char* word : {"off", "0", "No", "FALSE", "none "}) {
    const test::ScopedVariable variable("NDVERBS_SOFT", word);
    EXPECT_EQ(software_choice(), SoftwareChoice::kOff) << word;
  }
  const test::ScopedVariable variable("NDVERBS_SOFT", "1");
  EXPECT_EQ(software_choice(), SoftwareChoice::kIwarp);
}

TEST(Settings, UnknownNameIsWarnedOfWithTheNearest) {
  const test::ScopedVariable variables[] = {
      {"NDVERBS_SOFT_TIMEOUT", "1"},  {"FI_NDVERBS_TXSIZE", "1"}, {"ndverbs_soft_crc", "off"},
      {"NDVERBS_SOFT_BACKLOG", "1M"}, {"NDVERBS_BLANK", " "},     {kSetting, "1"}};
  const test::Log log(warn_of_unknown_settings);
  EXPECT_TRUE(log.has_line({"'NDVERBS_SOFT_TIMEOUT'", "NDVERBS_SOFT_TIMEOUT_MS"}));
  EXPECT_TRUE(log.has_line({"'FI_NDVERBS_TXSIZE'", "FI_NDVERBS_TX_SIZE"}));
  EXPECT_EQ(log.lines_with({"warn"}).size(), os::kWindows ? 2U : 3U);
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
