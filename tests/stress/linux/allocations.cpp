#include "stress/linux/allocations.hpp"

#include <atomic>
#include <cstdlib>
#include <new>

namespace ndverbs::stress {
namespace {

std::atomic<std::size_t> made;

void* allocate(std::size_t size, std::align_val_t alignment) {
  void* block = nullptr;
  if (posix_memalign(&block, static_cast<std::size_t>(alignment), size) != 0)
    throw std::bad_alloc();
  made.fetch_add(1, std::memory_order_relaxed);
  return block;
}

}  // namespace

std::size_t allocations_made() { return made; }

}  // namespace ndverbs::stress

// The library's other forms call these.
void* operator new(std::size_t size, std::align_val_t alignment) {
  return ndverbs::stress::allocate(size, alignment);
}
void* operator new(std::size_t size) { return operator new(size, std::align_val_t{16}); }
void operator delete(void* block) noexcept { std::free(block); }
void operator delete(void* block, std::size_t) noexcept { operator delete(block); }
void operator delete(void* block, std::align_val_t) noexcept { operator delete(block); }
