// Spans of bytes, and the helpers that both wire formats use on them.
#pragma once

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <span>

#include "base/byte_order.hpp"

namespace ndverbs::soft {

using base::load_big;
using base::load_little32;
using base::store_big;
using base::store_little32;

using Bytes = std::span<std::byte>;
using ConstBytes = std::span<const std::byte>;

// Copies a Write's payload, which must not be empty. A client may be polling its last byte.
inline void copy_last_byte_last(std::byte* to, ConstBytes from) {
  std::memcpy(to, from.data(), from.size() - 1);
  std::atomic_ref(to[from.size() - 1]).store(from.back(), std::memory_order_release);
}

// Both protocols pad a payload to a multiple of four bytes.
constexpr std::uint32_t padding_after(std::uint32_t length) { return (0U - length) & 3U; }

}  // namespace ndverbs::soft
