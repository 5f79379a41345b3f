// Fields in network byte order.
#pragma once

#include <atomic>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <span>
#include <utility>

namespace ndverbs::soft {

using Bytes = std::span<std::byte>;
using ConstBytes = std::span<const std::byte>;

// Written as folds because compilers turn these, unlike loops, into one load or store and a swap.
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

// Both protocols put their CRC on the wire with its least significant byte first.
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

// For a Write's payload, which is not empty: a client may wait for it by watching its last byte.
inline void copy_last_byte_last(std::byte* to, ConstBytes from) {
  std::memcpy(to, from.data(), from.size() - 1);
  std::atomic_ref(to[from.size() - 1]).store(from.back(), std::memory_order_release);
}

// Both protocols pad a payload to a multiple of four bytes.
constexpr std::uint32_t padding_after(std::uint32_t length) { return (0U - length) & 3U; }

}  // namespace ndverbs::soft
