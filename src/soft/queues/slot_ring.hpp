#pragma once

#include <cstddef>
#include <cstdint>
#include <cstring>
#include <memory>
#include <new>
#include <type_traits>
#include <utility>

namespace ndverbs::soft {

// Memory that is left untouched, so that it costs nothing resident until it is used.
using RawMemory = std::unique_ptr<std::byte[]>;

inline RawMemory allocate_raw(std::size_t size) {
  return std::make_unique_for_overwrite<std::byte[]>(size);
}

// A queue of fixed capacity whose entries may each be followed by `trailing_bytes` of their own.
// It starts again at its first slot whenever it empties, so a deep queue that is lightly used
// stays in a few cache lines.
template <class Entry>
class SlotRing {
  static_assert(std::is_trivially_copyable_v<Entry>);

 public:
  explicit SlotRing(std::uint32_t capacity, std::size_t trailing_bytes = 0)
      : stride_(sizeof(Entry) +
                ((trailing_bytes + alignof(Entry) - 1) / alignof(Entry) * alignof(Entry))),
        slots_(allocate_raw(stride_ * capacity)),
        capacity_(capacity) {}

  [[nodiscard]] std::uint32_t capacity() const { return capacity_; }
  [[nodiscard]] std::uint32_t size() const { return size_; }
  [[nodiscard]] bool empty() const { return size_ == 0; }
  [[nodiscard]] bool full() const { return size_ == capacity_; }

  // Counted from the oldest entry.
  Entry& operator[](std::uint32_t position) const {
    return *std::launder(reinterpret_cast<Entry*>(slot(position)));
  }

  Entry& push(const Entry& entry) { return *new (slot(size_++)) Entry(entry); }

  void pop() {
    ++oldest_;
    if (--size_ == 0 || oldest_ == capacity_) {
      oldest_ = 0;
    }
  }

  void pop_newest() { --size_; }

  // `capacity` is at least size().
  void resize(std::uint32_t capacity) {
    RawMemory slots = allocate_raw(stride_ * capacity);
    for (std::uint32_t position = 0; position < size_; ++position) {
      std::memcpy(&slots[position * stride_], slot(position), stride_);
    }
    slots_ = std::move(slots);
    capacity_ = capacity;
    oldest_ = 0;
  }

 private:
  [[nodiscard]] std::byte* slot(std::uint32_t position) const {
    const std::uint32_t index = oldest_ + position;
    return slots_.get() + (stride_ * (index < capacity_ ? index : index - capacity_));
  }

  std::size_t stride_;
  RawMemory slots_;
  std::uint32_t capacity_;
  std::uint32_t oldest_ = 0;
  std::uint32_t size_ = 0;
};

// The bytes that follow an entry of a SlotRing.
template <class Item, class Entry>
Item* trailing(Entry& entry) {
  return reinterpret_cast<Item*>(&entry + 1);
}

}  // namespace ndverbs::soft
