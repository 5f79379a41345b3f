// Byte order: big- and little-endian fields at any alignment, and swapping.
#pragma once

#include <bit>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <utility>

namespace ndverbs::base {

static_assert(std::endian::native == std::endian::little);

// This is a fold because compilers turn a fold, unlike a loop, into one instruction.
template <std::unsigned_integral T>
constexpr T byte_swap(T value) {
  return [value]<std::size_t... I>(std::index_sequence<I...>) {
    return static_cast<T>((((value >> (8 * I) & T{0xFF}) << (8 * (sizeof(T) - 1 - I))) | ...));
  }(std::make_index_sequence<sizeof(T)>{});
}

template <std::unsigned_integral T>
T load_big(const std::byte* from) {
  T value;
  std::memcpy(&value, from, sizeof value);
  return byte_swap(value);
}

template <std::unsigned_integral T>
void store_big(std::byte* to, T value) {
  value = byte_swap(value);
  std::memcpy(to, &value, sizeof value);
}

// iWARP and RoCE both put their CRC on the wire with its least significant byte first.
inline std::uint32_t load_little32(const std::byte* from) {
  std::uint32_t value = 0;
  std::memcpy(&value, from, sizeof value);
  return value;
}

inline void store_little32(std::byte* to, std::uint32_t value) {
  std::memcpy(to, &value, sizeof value);
}

}  // namespace ndverbs::base
