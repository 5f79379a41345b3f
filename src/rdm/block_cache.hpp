// The engine's memory. Requests, messages and the tables' nodes come from here, so the steady state
// allocates nothing.
#pragma once

#include <array>
#include <memory_resource>
#include <utility>

#include "rdm/wire.hpp"

namespace ndverbs::rdm {

// A pool, with a few free blocks of each small size in front of it. The pool searches its chunks at
// each call, which would cost more than all the rest of a short message.
class BlockCache final : public std::pmr::memory_resource {
 public:
  void* do_allocate(std::size_t size, std::size_t alignment) override {
    if (!is_cached(size, alignment)) return pool_.allocate(size, alignment);
    List& list = lists_[class_of(size)];
    if (list.first == nullptr) [[unlikely]]
      return pool_.allocate(kStep * (class_of(size) + 1), kStep);
    --list.count;
    return std::exchange(list.first, list.first->next);
  }

  void do_deallocate(void* block, std::size_t size, std::size_t alignment) override {
    if (!is_cached(size, alignment)) {
      pool_.deallocate(block, size, alignment);
    } else if (List& list = lists_[class_of(size)]; list.count < kMostInList) [[likely]] {
      ++list.count;
      list.first = new (block) Block{list.first};
    } else {
      pool_.deallocate(block, kStep * (class_of(size) + 1), kStep);
    }
  }

 private:
  // ASan cannot see a use after free within a pool, so under it each block comes from the heap.
#ifdef NDVERBS_ASAN
  static constexpr bool kPools = false;
#else
  static constexpr bool kPools = true;
#endif
  static constexpr std::size_t kStep = 16;
  static constexpr std::size_t kLargestCached = 1024;
  static constexpr std::size_t kMostInList = 64;

  struct Block {
    Block* next;
  };
  struct List {
    Block* first = nullptr;
    std::size_t count = 0;
  };

  static constexpr std::size_t class_of(std::size_t size) noexcept { return (size - 1) / kStep; }
  static constexpr bool is_cached(std::size_t size, std::size_t alignment) noexcept {
    return kPools && size - 1 < kLargestCached && alignment <= kStep;
  }
  bool do_is_equal(const memory_resource& other) const noexcept override { return this == &other; }

  // Each size of block starts with a chunk of many, and chunks double, so both are kept small.
  std::pmr::unsynchronized_pool_resource pool_{
      {.max_blocks_per_chunk = 1024, .largest_required_pool_block = kPools ? kEagerLimit : 1}};
  std::array<List, kLargestCached / kStep> lists_;
};

}  // namespace ndverbs::rdm
