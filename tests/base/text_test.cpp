#include "base/text.hpp"

#include <gtest/gtest.h>

namespace ndverbs::base {
namespace {

TEST(Text, SizesAreTakenAsPeopleWriteThem) {
  for (const char* text : {"4096", "0x1000", "0X1000", "4k", "4K", "4 KB", "4KiB", "4096b", " 4k\r",
                           "\"4k\"", "04096"}) {
    EXPECT_EQ(parse_size(text), 4096U) << text;
  }
  EXPECT_EQ(parse_size("3M"), 3U << 20U);
  EXPECT_EQ(parse_size("16g"), std::uint64_t{16} << 30U);
  EXPECT_EQ(parse_size("18446744073709551615"), UINT64_MAX);
}

TEST(Text, MalformedAndOverflowingSizesAreRefused) {
  for (const char* text : {"", " ", "k", "-1", "1.5k", "4kk", "4x", "0x", "1 2",
                           "18446744073709551616", "17179869184G"}) {
    EXPECT_EQ(parse_size(text), std::nullopt) << text;
  }
}

TEST(Text, TimesAreTakenAsPeopleWriteThem) {
  for (const char* text : {"60000", "60000ms", "60000 MS", "60s", "60 sec", "60.0s", "1m", "1min",
                           "1 minute", "\"1min\" "}) {
    EXPECT_EQ(parse_time(text), std::chrono::minutes(1)) << text;
  }
  EXPECT_EQ(parse_time("1.5s"), std::chrono::milliseconds(1500));
  EXPECT_EQ(parse_time(".25min"), std::chrono::seconds(15));
  EXPECT_EQ(parse_time("0"), std::chrono::seconds(0));
}

TEST(Text, MalformedAndAmbiguousTimesAreRefused) {
  for (const char* text : {"", "s", ".s", "-1", "4k", "1G", "5.000", "5,000", "1,5s", "1.2.3s",
                           "0.0001s", "1min30s", "1e3", "18446744073709551616"}) {
    EXPECT_EQ(parse_time(text), std::nullopt) << text;
  }
}

TEST(Text, ListsLoseSpaceQuotesAndEmptyItems) {
  EXPECT_EQ(split(";a b; \"c\" ;;d;", ';'), (std::vector<std::string_view>{"a b", "c", "d"}));
  EXPECT_TRUE(split(" ", ';').empty());
}

}  // namespace
}  // namespace ndverbs::base
