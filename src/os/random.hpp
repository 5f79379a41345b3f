#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <span>

namespace ndverbs::os {

// Fills at most 256 bytes from the system's cryptographic generator. Throws std::system_error if
// that fails.
void fill_random(std::span<std::byte> bytes);

// Numbers from fill_random(), fetched in batches to save system calls.
class RandomNumbers {
 public:
  std::uint32_t operator()() {
    if (left_ == 0) {
      fill_random(std::as_writable_bytes(std::span(numbers_)));
      left_ = numbers_.size();
    }
    return numbers_[--left_];
  }

 private:
  std::array<std::uint32_t, 64> numbers_{};
  std::size_t left_ = 0;
};

}  // namespace ndverbs::os
