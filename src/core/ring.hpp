// A first-in, first-out queue of plain values. It allocates only in reserve(), and touches no
// memory before it is used.
#pragma once

#include <bit>
#include <cstddef>
#include <memory>

#include "base/assert.hpp"

namespace ndverbs::core {

template <class T>
class Ring {
 public:
  void reserve(std::size_t count) {
    if (count <= capacity()) return;
    const std::size_t larger = std::bit_ceil(count);
    auto items = std::make_unique_for_overwrite<T[]>(larger);
    const std::size_t kept = size();
    for (std::size_t index = 0; index < kept; ++index) items[index] = (*this)[index];
    items_ = std::move(items);
    mask_ = larger - 1;
    head_ = 0;
    tail_ = kept;
  }

  std::size_t capacity() const noexcept { return mask_ + 1; }
  std::size_t size() const noexcept { return tail_ - head_; }
  bool full() const noexcept { return size() == capacity(); }
  bool empty() const noexcept { return head_ == tail_; }

  const T& operator[](std::size_t index) const noexcept { return items_[(head_ + index) & mask_]; }
  T& operator[](std::size_t index) noexcept { return items_[(head_ + index) & mask_]; }
  // Returns the new item, for the caller to fill in.
  T& push() noexcept {
    NDVERBS_ASSERT(size() < capacity());
    return items_[tail_++ & mask_];
  }
  void push(const T& item) noexcept { push() = item; }
  // The value is valid until the next push.
  const T& pop() noexcept {
    NDVERBS_ASSERT(!empty());
    return items_[head_++ & mask_];
  }
  void drop_newest(std::size_t count) noexcept { tail_ -= count; }
  // Starts again at the front, so that a large ring that is rarely full stays mostly untouched.
  void clear() noexcept { head_ = tail_ = 0; }

 private:
  std::unique_ptr<T[]> items_;
  std::size_t mask_ = SIZE_MAX;
  std::size_t head_ = 0;
  std::size_t tail_ = 0;
};

}  // namespace ndverbs::core
