// windows_rules.dll. With NDVERBS_TEST_WINDOWS_RULES=1, tests/support/main.cpp loads it first.
#include "rules.hpp"

#include "os/module.hpp"

// Only the software adapter has sockets that reach a peer. The libraries above it have waits.
NDVERBS_EXPORT bool apply_windows_rules() {
  using namespace ndverbs;
  std::string error;
  os::Module::load(os::packaged_library_path("softnd"), error).pin();
  if (GetModuleHandleW(L"libfabric.dll") != nullptr) {
    os::Module::load(os::packaged_library_path("ndverbs-fi"), error).pin();
  }
  for (const wchar_t* name : {L"ndverbs-fi.dll", L"libibverbs.dll"}) {
    HMODULE library = GetModuleHandleW(name);
    if (library != nullptr && !windows_rules::round_waits_to_ticks(library)) return false;
  }
  return windows_rules::Rule::apply_all(GetModuleHandleW(L"softnd.dll"));
}
