// A plug-in is the only user of our DLLs, and Windows runs its constructor and destructor under the
// loader's lock. Each case has a process of its own.
#include <gtest/gtest.h>

#include "os/address.hpp"
#include "os/completion_port.hpp"
#include "os/mutex.hpp"
#include "os/thread.hpp"
#include "os/windows/imports.hpp"
#include "support/child.hpp"

namespace ndverbs {
namespace {

class Plugin {
 public:
  explicit Plugin(const char* objects) : module_(LoadLibraryA(name_.c_str())) {
    if (module_ == nullptr) throw std::runtime_error("cannot load " + name_);
    os::export_of<void(const char*)>(module_, "open_objects")(objects);
  }

  void unload() const {
    FreeLibrary(module_);
    EXPECT_EQ(GetModuleHandleA(name_.c_str()), nullptr);
  }

 private:
  std::string name_ = os::environment_variable("NDVERBS_TEST_PLUGIN").value_or("");
  HMODULE module_;
};

// Whether something listens on the plug-in's port, and closes a connection that is not iWARP.
bool listener_is_at_work() {
  std::string error;
  const os::SocketAddress address = os::resolve({"127.0.0.1", "7471"}, error).at(0);
  const SOCKET stranger = socket(AF_INET, SOCK_STREAM, 0);
  char words[] = "this is not how iWARP begins";
  const bool at_work = connect(stranger, address.get(), static_cast<int>(address.size())) == 0 &&
                       send(stranger, words, sizeof words, 0) == sizeof words &&
                       recv(stranger, words, sizeof words, 0) <= 0;
  closesocket(stranger);
  return at_work;
}

// The exit code is settled before any DLL's destructor runs, so the plug-in sets an event instead.
void expect_close_at_exit(const char* objects, const test::Environment& environment = {}) {
  const os::FileHandle closed(CreateEventA(nullptr, TRUE, FALSE, "ndverbs plug-in closed"));
  if (test::delegated_to_child(environment)) {
    EXPECT_EQ(WaitForSingleObject(closed.get(), 0), WAIT_OBJECT_0);
  } else {
    const Plugin left_loaded(objects);
  }
}

using Destructor = testing::TestWithParam<const char*>;

TEST_P(Destructor, ClosesAtUnload) {
  if (test::delegated_to_child({})) return;
  for (int round = 0; round < 3; ++round) Plugin(GetParam()).unload();
  EXPECT_FALSE(listener_is_at_work());
}

TEST_P(Destructor, ClosesAtExit) { expect_close_at_exit(GetParam()); }

INSTANTIATE_TEST_SUITE_P(With, Destructor, testing::Values("domain", "listener", "connection"),
                         [](const auto& named) { return named.param; });

TEST(APlugin, CannotWaitForAnEventAtExit) {
  expect_close_at_exit("listener", {{"PLUGIN_DESTRUCTOR", "waits"}});
}

TEST(APlugin, OpensAndClosesInItsConstructorButCannotListenOrConnect) {
  if (test::delegated_to_child({{"PLUGIN_CONSTRUCTOR", "opens"}})) return;
  Plugin("connection").unload();
}

TEST(APlugin, LeavesOurThreadsTheirCodeIfItClosesNothing) {
  if (test::delegated_to_child({{"PLUGIN_DESTRUCTOR", "leaks"}})) return;
  Plugin("connection").unload();
  EXPECT_TRUE(listener_is_at_work());
}

// Windows calls this at exit just as it does a DLL's destructor.
os::Mutex* lock_at_exit = nullptr;
void NTAPI on_detach(void*, DWORD reason, void*) {
  if (reason == DLL_PROCESS_DETACH && lock_at_exit != nullptr) lock_at_exit->lock();
}
[[gnu::section(".CRT$XLF"), gnu::used]] const PIMAGE_TLS_CALLBACK kOnDetach = on_detach;

TEST(Exit, KeepsItsCodeWhenAnEndedThreadHoldsALock) {
  constexpr int kCode = 42;
  if (!test::child_argument()) {
    EXPECT_EQ(test::start_child("exits")->wait(), kCode);
    return;
  }
  static os::Mutex mutex;
  os::start_background_thread([] {
    mutex.lock();
    Sleep(INFINITE);
  }).detach();
  while (!mutex.is_held()) SwitchToThread();
  lock_at_exit = &mutex;
  ExitProcess(kCode);
}

}  // namespace
}  // namespace ndverbs
