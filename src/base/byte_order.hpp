// Byte order: big- and little-endian fields at any alignment, and swapping.
#pragma once

#include <concepts>
#include <cstddef>
#include <cstdint>
#include <utility>

namespace ndverbs::base {

// These are folds because compilers turn a fold, unlike a loop, into one access and a swap.
template <std::unsigned_integral T>
constexpr T load_big(const std::byte* from) {
  return [from]<std::size_t... I>(std::index_sequence<I...>) {
    return static_cast<T>(((std::to_integer<T>(from[I]) << (8 * (sizeof(T) - 1 - I))) | ...));
  }(std::make_index_sequence<sizeof(T)>{});
}

template <std::unsigned_integral T>
constexpr void store_big(std::byte* to, T value) {
  [to, value]<std::size_t... I>(std::index_sequence<I...>) {
    ((to[I] = static_cast<std::byte>(value >> (8 * (sizeof(T) - 1 - I)))), ...);
  }(std::make_index_sequence<sizeof(T)>{});
}

// iWARP and RoCE both put their CRC on the wire with its least significant byte first.
constexpr std::uint32_t load_little32(const std::byte* from) {
  return std::to_integer<std::uint32_t>(from[0]) | (std::to_integer<std::uint32_t>(from[1]) << 8U) |
         (std::to_integer<std::uint32_t>(from[2]) << 16U) |
         (std::to_integer<std::uint32_t>(from[3]) << 24U);
}

constexpr void store_little32(std::byte* to, std::uint32_t value) {
  for (unsigned i = 0; i < 4; ++i) {
    to[i] = static_cast<std::byte>(value >> (8 * i));
  }
}

constexpr std::uint32_t byte_swap(std::uint32_t value) {
  return value << 24 | (value & 0xFF00) << 8 | (value >> 8 & 0xFF00) | value >> 24;
}

}  // namespace ndverbs::base
