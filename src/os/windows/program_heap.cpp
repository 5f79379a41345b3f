// Only HeapValidate can tell which heap owns a block, and under a debugger it stops at a breakpoint
// whenever the answer is no. So under a debugger we free only the blocks that we know to be ours.
#include "os/program_heap.hpp"

#include <algorithm>
#include <array>
#include <new>
#include <unordered_set>

#include "os/mutex.hpp"
#include "os/windows/imports.hpp"

namespace ndverbs::os {
namespace {

HANDLE heap_of_runtime(HMODULE library) {
  auto* const heap = export_of<std::intptr_t()>(library, "_get_heap_handle");
  return heap != nullptr ? reinterpret_cast<HANDLE>(heap()) : nullptr;
}

// The C runtime that the program imports. Microsoft's static one is not imported, and hands out
// plain blocks of the process heap.
class ProgramRuntime {
 public:
  void* allocate(size_t size) const {
    return library_ != nullptr ? calloc_(1, size) : HeapAlloc(heap_, HEAP_ZERO_MEMORY, size);
  }

  void release(void* block) const {
    if (library_ != nullptr) {
      free_(block);
    } else {
      HeapFree(heap_, 0, block);
    }
  }

  // A debug runtime's blocks begin behind a header, so the heap does not know their addresses.
  bool owns(const void* block) const {
    return (debug_check_ != nullptr ? debug_check_(block) : HeapValidate(heap_, 0, block)) != 0;
  }

  // The heap whose plain blocks owns() recognises, if any.
  HANDLE plain_heap() const { return debug_check_ == nullptr ? heap_ : nullptr; }

 private:
  using Calloc = void*(size_t, size_t);
  using Free = void(void*);
  using Check = int(const void*);

  static HMODULE if_allocator(HMODULE library) {
    const bool complete = export_of<Calloc>(library, "calloc") != nullptr &&
                          export_of<Free>(library, "free") != nullptr &&
                          heap_of_runtime(library) != nullptr;
    return complete ? library : nullptr;
  }

  HMODULE library_ = first_among_program_imports(if_allocator);
  HANDLE heap_ = library_ != nullptr ? heap_of_runtime(library_) : GetProcessHeap();
  Calloc* calloc_ = export_of<Calloc>(library_, "calloc");
  Free* free_ = export_of<Free>(library_, "free");
  // The system's msvcrt is no debug runtime, whatever it exports.
  Check* debug_check_ = library_ == GetModuleHandleW(L"msvcrt.dll")
                            ? nullptr
                            : export_of<Check>(library_, "_CrtIsValidHeapPointer");
};

const ProgramRuntime& program_runtime() {
  static const ProgramRuntime runtime;
  return runtime;
}

// The blocks that we allocated under a debugger.
class DebuggedBlocks {
 public:
  void add(void* block) noexcept {
    const Guard guard(mutex_);
    try {
      if (blocks_ == nullptr) blocks_ = new std::unordered_set<void*>;
      blocks_->insert(block);
    } catch (const std::bad_alloc&) {  // NOLINT(bugprone-empty-catch): the block will only leak.
    }
  }

  bool remove(void* block) noexcept {
    const Guard guard(mutex_);
    return blocks_ != nullptr && blocks_->erase(block) != 0;
  }

 private:
  Mutex mutex_;
  std::unordered_set<void*>* blocks_ = nullptr;  // Never freed, so it outlives destructors.
};

DebuggedBlocks debugged_blocks;

// The block may come from a DLL on another runtime than the program's. No heap but those of the
// usual runtimes is asked, since another library's may have no lock.
void free_unknown_block(void* block) {
  MEMORY_BASIC_INFORMATION region{};
  if (VirtualQuery(block, &region, sizeof region) == 0 || region.Type != MEM_PRIVATE) return;
  static HANDLE msvcrt_heap = heap_of_runtime(GetModuleHandleW(L"msvcrt.dll"));
  const ProgramRuntime& runtime = program_runtime();
  const auto free_from = [&](HANDLE heap) {
    return heap != nullptr && heap != runtime.plain_heap() && HeapValidate(heap, 0, block) != 0 &&
           HeapFree(heap, 0, block) != 0;
  };
  // Asking a wrong heap draws a complaint from heap checkers, so the likeliest goes first. A heap's
  // handle is the address of its first segment.
  const std::array others{GetProcessHeap(), msvcrt_heap};
  const bool is_in_other = std::ranges::find(others, region.AllocationBase) != others.end();
  if (is_in_other && free_from(region.AllocationBase)) return;
  if (runtime.owns(block)) {
    runtime.release(block);
  } else if (!free_from(others[0])) {
    free_from(others[1]);
  }
}

}  // namespace

void* allocate_for_program(size_t size) noexcept {
  void* const block = program_runtime().allocate(size);
  if (block != nullptr && IsDebuggerPresent() != 0) debugged_blocks.add(block);
  return block;
}

void free_for_program(void* block) noexcept {
  if (block == nullptr) return;
  if (debugged_blocks.remove(block)) {
    program_runtime().release(block);
  } else if (IsDebuggerPresent() == 0) {
    free_unknown_block(block);
  }
}

}  // namespace ndverbs::os
