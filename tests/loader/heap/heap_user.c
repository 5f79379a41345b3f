/* Trades blocks with libfabric.dll in both directions.
 *
 *   heap_user trade   for Wine's heap checker to watch
 *   heap_user wrong   frees a block into the wrong heap, to show that the checker is watching
 *   heap_user leaks   counts bytes in use, which the checker would disturb by delaying each free
 */
#include <rdma/fabric.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static size_t bytes_in_use(void) {
  HANDLE heaps[16];
  size_t bytes = 0;
  for (DWORD i = GetProcessHeaps(16, heaps); i-- > 0;) {
    PROCESS_HEAP_ENTRY entry = {0};
    while (HeapWalk(heaps[i], &entry)) {
      if (entry.wFlags & PROCESS_HEAP_ENTRY_BUSY) bytes += entry.cbData;
    }
  }
  return bytes;
}

static int trade_blocks(void) {
  struct fi_info* hints = fi_allocinfo();
  struct fi_info* info = NULL;
  hints->fabric_attr->prov_name = strdup("verbs");
  hints->src_addrlen = 16;
  hints->src_addr = calloc(1, hints->src_addrlen);
  hints->domain_attr->name = "a literal, which belongs to no heap";
  const int result = fi_getinfo(FI_VERSION(1, 17), NULL, NULL, 0, hints, &info);
  fi_freeinfo(hints);
  if (result != 0) return result;
  free(info->fabric_attr->prov_name);
  info->fabric_attr->prov_name = strdup("replaced");
  char* longer = realloc(info->fabric_attr->name, 100);
  if (longer != NULL) info->fabric_attr->name = longer;
  fi_freeinfo(info);
  return 0;
}

int main(int argc, char** argv) {
  if (argc != 2) return 2;
  if (strcmp(argv[1], "wrong") == 0) return HeapFree(HeapCreate(0, 0, 0), 0, malloc(8));
  if (trade_blocks() != 0) return 1; /* This round loads the provider. */
  if (strcmp(argv[1], "trade") == 0) return 0;
  const size_t before = bytes_in_use();
  for (int round = 0; round < 10; ++round) {
    if (trade_blocks() != 0) return 1;
  }
  const size_t after = bytes_in_use();
  printf("bytes in use: %u before, %u after\n", (unsigned)before, (unsigned)after);
  return before == 0 || after != before;
}
