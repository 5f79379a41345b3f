// Copies to and from registered memory. Nothing pins it, so each copy returns false if the program
// has freed or protected its pages.
#pragma once

#include <cstring>

#include "os/pages.hpp"
#include "soft/wire/bytes.hpp"

namespace ndverbs::soft {

[[nodiscard]] inline bool copy_registered(std::byte* to, ConstBytes from) {
  return from.empty() || os::access_pages([&] { std::memcpy(to, from.data(), from.size()); });
}

// Copies an RDMA Write's payload, which must not be empty, and stores its last byte last.
[[nodiscard]] inline bool place_write(std::byte* to, ConstBytes from) {
  return os::access_pages([&] { copy_last_byte_last(to, from); });
}

}  // namespace ndverbs::soft
