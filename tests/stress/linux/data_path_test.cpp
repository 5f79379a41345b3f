#include <gtest/gtest.h>

#include "stress/end_pair.hpp"
#include "stress/linux/allocations.hpp"

namespace ndverbs::stress {
namespace {

TEST(DataPath, AllocatesNothingOnAnyThreadFromTheFirstMessageOn) {
  const std::size_t at_start = allocations_made();
  EndPair ends;
  ends.connect();
  const std::size_t connected = allocations_made();
  for (int round = 0; round < 20; ++round) {
    for (const std::size_t size : {0, 1, 64, 512, 5000, 70'000}) {
      ends.transfer(ends.client, ends.server, size);
      ends.transfer(ends.server, ends.client, size);
    }
  }
  EXPECT_EQ(allocations_made() - connected, 0U);
  EXPECT_GT(connected - at_start, 100U) << "the libraries' allocations are not being counted";
}

}  // namespace
}  // namespace ndverbs::stress
