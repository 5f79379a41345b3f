// Our CRCs beside those of Intel's ISA-L.
#include <gtest/gtest.h>
#include <isa-l/crc.h>

#include "soft/data.hpp"
#include "soft/wire/crc.hpp"

namespace ndverbs::test {
namespace {

TEST(Crc, BothAgreeWithALibrarysAtEveryShortLengthAndSomeLongOnes) {
  constexpr std::uint32_t kState = 0x1234abcd;
  Data data = pattern(70'000);
  for (const std::size_t start : {0, 3, 17}) {
    for (std::size_t length = 0; start + length <= data.size(); length += length < 600 ? 1 : 997) {
      const auto piece = soft::Bytes(data).subspan(start, length);
      auto* bytes = reinterpret_cast<unsigned char*>(piece.data());
      ASSERT_EQ(soft::crc32c().extend(kState, piece),
                crc32_iscsi(bytes, static_cast<int>(length), kState));
      ASSERT_EQ(~soft::crc32().extend(kState, piece), crc32_gzip_refl(~kState, bytes, length));
    }
  }
}

}  // namespace
}  // namespace ndverbs::test
