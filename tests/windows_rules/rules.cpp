// windows_rules.dll. With NDVERBS_TEST_WINDOWS_RULES=1, tests/support/main.cpp loads it first.
#include "rules.hpp"

#include "os/module.hpp"

// Only the software adapter has sockets that reach a peer.
NDVERBS_EXPORT bool apply_windows_rules() {
  using namespace ndverbs;
  std::string error;
  os::Module::load(os::packaged_library_path("softnd"), error).pin();
  return windows_rules::Rule::apply_all(GetModuleHandleW(L"softnd.dll"));
}
