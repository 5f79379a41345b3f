#include "stress/linux/allocations.hpp"

#include <dlfcn.h>
#include <rdma/fabric.h>

#include <algorithm>
#include <cstdlib>
#include <new>

#include "stress/linux/countdown.hpp"

// The linker's names for the two ends of this program's code.
extern "C" const char __executable_start[];  // NOLINT(bugprone-reserved-identifier)
extern "C" const char etext[];

namespace ndverbs::stress {
namespace {

// These are updated with relaxed order, or TSan would take each allocation for synchronisation.
std::atomic<std::size_t> made;
std::atomic<std::size_t> freed;

// Only the libraries' allocations are made to fail, never the test's own.
bool must_fail(const void* caller) {
  const bool is_ours = caller >= __executable_start && caller < etext;
  return !is_ours && failing_allocation.is_due();
}

void* try_allocate(const void* caller, std::size_t size,
                   std::align_val_t alignment = std::align_val_t{16}) {
  if (must_fail(caller)) return nullptr;
  void* block = nullptr;
  // A memory resource may ask for less alignment than posix_memalign accepts.
  const std::size_t boundary = std::max(static_cast<std::size_t>(alignment), sizeof(void*));
  if (posix_memalign(&block, boundary, size) != 0) return nullptr;
  made.fetch_add(1, std::memory_order_relaxed);
  return block;
}

void* or_throw(void* block) { return block != nullptr ? block : throw std::bad_alloc(); }

void release(void* block) {
  if (block != nullptr) freed.fetch_add(1, std::memory_order_relaxed);
  std::free(block);
}

}  // namespace

Countdown failing_allocation;

std::size_t allocations_made() { return made; }
std::size_t allocations_alive() { return made - freed; }

}  // namespace ndverbs::stress

using ndverbs::stress::must_fail;
using ndverbs::stress::or_throw;
using ndverbs::stress::release;
using ndverbs::stress::try_allocate;

// Apart from operator new, this is the product's only way to the heap.
[[gnu::visibility("default")]] fi_info* fi_dupinfo(const fi_info* info) {
  static auto* const real = reinterpret_cast<decltype(&fi_dupinfo)>(dlsym(RTLD_NEXT, __func__));
  return must_fail(__builtin_return_address(0)) ? nullptr : real(info);
}

// Every form that the product uses is replaced, since a sanitizer's would not call the plain one.
void* operator new(std::size_t size) {
  return or_throw(try_allocate(__builtin_return_address(0), size));
}
void* operator new[](std::size_t size) {
  return or_throw(try_allocate(__builtin_return_address(0), size));
}
void* operator new(std::size_t size, std::align_val_t alignment) {
  return or_throw(try_allocate(__builtin_return_address(0), size, alignment));
}
void* operator new(std::size_t size, const std::nothrow_t&) noexcept {
  return try_allocate(__builtin_return_address(0), size);
}
void operator delete(void* block) noexcept { release(block); }
void operator delete[](void* block) noexcept { release(block); }
void operator delete(void* block, std::size_t) noexcept { release(block); }
void operator delete[](void* block, std::size_t) noexcept { release(block); }
void operator delete(void* block, std::align_val_t) noexcept { release(block); }
void operator delete(void* block, std::size_t, std::align_val_t) noexcept { release(block); }
