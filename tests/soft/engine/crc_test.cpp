#include "soft/wire/crc.hpp"

#include <gtest/gtest.h>

#include "soft/data.hpp"

namespace ndverbs::test {
namespace {

TEST(Crc32c, GivesThePublishedValues) {
  const auto sum = [](const Data& data) { return ~soft::crc32c().extend(soft::kCrcSeed, data); };
  EXPECT_EQ(sum(text("123456789")), 0xe3069283);
  EXPECT_EQ(sum(Data(32)), 0x8a9136aa);  // RFC 3720, B.4.
  EXPECT_EQ(sum(Data(32, std::byte{0xff})), 0x62a8ab43);
}

TEST(Crc32c, TheFastMethodAgreesWithTheTableAtEveryLengthAndAlignment) {
  const Data data = pattern(1200);
  for (const std::size_t start : {0, 1, 20}) {
    for (std::size_t length = 0; start + length <= data.size(); ++length) {
      const auto piece = soft::ConstBytes(data).subspan(start, length);
      ASSERT_EQ(soft::crc32c().extend(0x1234abcd, piece),
                soft::crc32c().extend_by_table(0x1234abcd, piece));
    }
  }
}

}  // namespace
}  // namespace ndverbs::test
