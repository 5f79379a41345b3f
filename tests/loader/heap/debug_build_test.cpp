// A program on a debug runtime, with and without a debugger.
#include <rdma/fabric.h>

#include <gtest/gtest.h>

#include <cstring>
#include <utility>

#include "os/windows/imports.hpp"

extern "C" {
void* debug_calloc(size_t count, size_t size);
void debug_free(void* block);
long debug_live_blocks();
}

namespace ndverbs {
namespace {

BOOL debugged = FALSE;
int breakpoints = 0;

BOOL WINAPI is_debugger_present() { return debugged; }

BOOL WINAPI validate_or_break(HANDLE heap, DWORD flags, const void* block) {
  const BOOL valid = HeapValidate(heap, flags, block);
  if (valid == 0 && debugged != 0) ++breakpoints;
  return valid;
}

template <class Function>
void replace(const char* library, const char* name, Function* replacement) {
  Function* before = nullptr;
  ASSERT_TRUE(os::redirect_import(GetModuleHandleA(library), name, replacement, before)) << name;
}

// This program needs MinGW's runtime for itself, so libfabric.dll is shown the stand-in for it.
HMODULE WINAPI find_debug_runtime(const char* name) {
  return GetModuleHandleA(std::strcmp(name, "msvcrt.dll") == 0 ? "debug_runtime.dll" : name);
}

// Returns how many of the runtime's blocks are left over.
long trade_blocks() {
  replace("libfabric.dll", "GetModuleHandleA", find_debug_runtime);
  const long before = debug_live_blocks();
  fi_info* const hints = fi_allocinfo();
  EXPECT_GT(debug_live_blocks(), before);
  hints->fabric_attr->prov_name = static_cast<char*>(std::memcpy(debug_calloc(1, 6), "verbs", 6));
  fi_info* const copy = fi_dupinfo(hints);
  debug_free(std::exchange(copy->fabric_attr->prov_name, nullptr));
  // These blocks stand for ones from DLLs on the release runtime and on MinGW's.
  copy->src_addr = HeapAlloc(GetProcessHeap(), 0, 16);
  copy->domain_attr->name = _strdup("domain");
  fi_freeinfo(copy);
  fi_freeinfo(hints);
  return debug_live_blocks() - before;
}

TEST(DebugBuild, TradesBlocksBothWays) { EXPECT_EQ(trade_blocks(), 0); }

TEST(DebugBuild, NeverStopsInTheDebuggerAndLeaksOnlyWhatTheProgramPutIn) {
  replace("libfabric.dll", "HeapValidate", validate_or_break);
  replace("debug_runtime.dll", "HeapValidate", validate_or_break);
  replace("libfabric.dll", "IsDebuggerPresent", is_debugger_present);
  debugged = TRUE;
  EXPECT_LE(trade_blocks(), 1);
  debugged = FALSE;
  EXPECT_EQ(breakpoints, 0);
}

}  // namespace
}  // namespace ndverbs
