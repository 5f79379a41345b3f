#pragma once

#include <string>

namespace ndverbs::test {

// Bytes that differ for each seed and have no short period, so that a misplaced block shows.
std::string pattern(std::size_t size, std::size_t seed = 0);

}  // namespace ndverbs::test
