#include "os/program_heap.hpp"

#include <algorithm>
#include <array>
#include <span>

#include "os/windows/imports.hpp"

namespace ndverbs::os {
namespace {

// The heap that holds a block, or null. Asking a wrong heap is harmless but draws a complaint from
// heap checkers, so the likely ones go first.
HANDLE heap_holding(const void* block, HANDLE likely) {
  MEMORY_BASIC_INFORMATION region{};
  if (VirtualQuery(block, &region, sizeof region) == 0 || region.Type != MEM_PRIVATE)
    return nullptr;

  std::array<HANDLE, 1024> storage;
  const DWORD count = GetProcessHeaps(storage.size(), storage.data());
  const std::span heaps(storage.data(), count <= storage.size() ? count : 0);
  // A heap's handle is the address of its first segment.
  if (std::ranges::find(heaps, region.AllocationBase) != heaps.end()) {
    return HeapValidate(region.AllocationBase, 0, block) ? region.AllocationBase : nullptr;
  }
  if (HeapValidate(likely, 0, block)) return likely;
  const auto found = std::ranges::find_if(
      heaps, [&](HANDLE heap) { return heap != likely && HeapValidate(heap, 0, block); });
  return found == heaps.end() ? nullptr : *found;
}

// The heap behind a library's malloc, or null if it has none.
HANDLE heap_of_runtime(HMODULE library) {
  auto* allocate = export_of<void*(size_t)>(library, "malloc");
  auto* release = export_of<void(void*)>(library, "free");
  if (allocate == nullptr || release == nullptr) return nullptr;
  void* sample = allocate(1);
  HANDLE heap = heap_holding(sample, GetProcessHeap());
  release(sample);
  return heap;
}

// Asks the C runtime that the program imports, since some have a private heap, as MinGW's msvcrt
// does. Microsoft's static runtime, which is not imported, uses the process heap.
HANDLE find_program_heap() {
  HANDLE heap = first_among_program_imports(heap_of_runtime);
  return heap != nullptr ? heap : GetProcessHeap();
}

HANDLE program_heap() {
  static HANDLE heap = find_program_heap();
  return heap;
}

}  // namespace

void* allocate_for_program(size_t size) noexcept {
  return HeapAlloc(program_heap(), HEAP_ZERO_MEMORY, size);
}

void free_for_program(void* block) noexcept {
  if (block == nullptr) return;
  if (HANDLE heap = heap_holding(block, program_heap())) HeapFree(heap, 0, block);
}

}  // namespace ndverbs::os
