// Test data, and results in a form that compares and prints.
#pragma once

#include <cstddef>
#include <cstdint>
#include <ostream>
#include <string_view>
#include <vector>

#include "spi/nd.hpp"

namespace ndverbs::test {

using Data = std::vector<std::byte>;

// Bytes that differ with their position and with `seed`.
Data pattern(std::size_t size, std::uint32_t seed = 1);
// From pairs of hexadecimal digits. Spaces are ignored.
Data hex(std::string_view digits);
Data text(std::string_view characters);
Data operator+(Data front, const Data& back);

inline void* tag(std::uintptr_t number) { return reinterpret_cast<void*>(number); }

// A finished request whose context was tag(`number`).
struct Done {
  std::uintptr_t number = 0;
  HRESULT status = spi::kSuccess;
  ULONG bytes = 0;

  bool operator==(const Done&) const = default;
};
using Dones = std::vector<Done>;

std::ostream& operator<<(std::ostream& out, const Done& done);

}  // namespace ndverbs::test

// Compares by name, so that a failure is readable.
#define EXPECT_STATUS(actual, expected) \
  EXPECT_EQ(ndverbs::spi::status_text(actual), ndverbs::spi::status_text(expected))
#define EXPECT_OK(actual) EXPECT_STATUS(actual, ndverbs::spi::kSuccess)
