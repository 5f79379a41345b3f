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

TEST(Text, ListsLoseSpaceQuotesAndEmptyItems) {
  EXPECT_EQ(split(";a b; \"c\" ;;d;", ';'), (std::vector<std::string_view>{"a b", "c", "d"}));
  EXPECT_TRUE(split(" ", ';').empty());
}

}  // namespace
}  // namespace ndverbs::base
