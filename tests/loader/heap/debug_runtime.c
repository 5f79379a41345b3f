/* Stands in for Visual Studio's debug runtime: the process heap, with a header before each block.
 */
#include <stdint.h>
#include <windows.h>

enum { kHeader = 48 };

static long live_blocks;

/* NOLINTBEGIN(misc-use-internal-linkage): debug_runtime.def exports them. */
void* debug_calloc(size_t count, size_t size) {
  ++live_blocks;
  return (char*)HeapAlloc(GetProcessHeap(), HEAP_ZERO_MEMORY, kHeader + count * size) + kHeader;
}

int debug_check(const void* block) {
  return HeapValidate(GetProcessHeap(), 0, (const char*)block - kHeader);
}

void debug_free(void* block) {
  if (!debug_check(block)) ExitProcess(3); /* The real one shows an assertion. */
  --live_blocks;
  HeapFree(GetProcessHeap(), 0, (char*)block - kHeader);
}

intptr_t debug_heap(void) { return (intptr_t)GetProcessHeap(); }

long debug_live_blocks(void) { return live_blocks; }
/* NOLINTEND(misc-use-internal-linkage) */
