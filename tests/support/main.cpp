// main() for any test program: GoogleTest with a time limit on each case.
#include <gtest/gtest.h>

#include <chrono>

#include <cstdio>
#include <cstdlib>

#include <memory>
#include <string_view>
#include <thread>

#include "os/environment.hpp"
#include "os/module.hpp"
#include "os/mutex.hpp"
#include "os/process.hpp"
#include "support/abilities.hpp"

namespace ndverbs::test {
namespace {

constexpr std::chrono::seconds kCaseTimeLimit{60};

// Many cases share a process, so a hang must name its case rather than wait for ctest's limit.
class Watchdog : public testing::EmptyTestEventListener {
 public:
  // A case may call exit(), also in a forked child, which does not have the thread.
  ~Watchdog() override {
    if (os::process_id() != process_) std::construct_at(&thread_);
    if (thread_.joinable()) stop();
  }

 private:
  void OnTestStart(const testing::TestInfo& test) override {
    finished_ = false;
    thread_ = std::thread([this, &test] {
      os::Lock lock(mutex_);
      if (!changed_.wait_for(
              lock, [this] { return finished_; }, os::Clock::now() + kCaseTimeLimit)) {
        std::printf("[  HUNG    ] %s.%s\n", test.test_suite_name(), test.name());
        std::fflush(stdout);
        std::_Exit(EXIT_FAILURE);
      }
    });
  }

  void OnTestEnd(const testing::TestInfo& /*test*/) override { stop(); }

  void stop() {
    {
      const os::Guard guard(mutex_);
      finished_ = true;
      changed_.notify_all();
    }
    thread_.join();
  }

  // MinGW's condition variable can deadlock when it is notified just as a wait begins.
  os::Mutex mutex_;
  os::Condition changed_;
  bool finished_ = false;
  std::uint32_t process_ = os::process_id();
  std::thread thread_;
};

// See tests/windows_rules/rules.cpp. Child processes inherit the variable.
bool follow_windows_rules_if_asked() {
  if (!os::environment_variable("NDVERBS_TEST_WINDOWS_RULES")) return true;
  std::string error = "it cannot redirect an import";
  os::Module rules = os::Module::load(os::packaged_library_path("windows_rules"), error);
  const bool applied = rules && rules.find<bool()>("apply_windows_rules")();
  if (!applied) std::printf("Windows' rules are not applied: %s\n", error.c_str());
  rules.pin();
  return applied;
}

}  // namespace
}  // namespace ndverbs::test

int main(int argc, char** argv) {
  if (!ndverbs::test::follow_windows_rules_if_asked()) return EXIT_FAILURE;
  testing::InitGoogleTest(&argc, argv);
  // This is an argument and not a variable, since a child process may be given another adapter.
  if (argc > 1 && std::string_view(argv[1]) == "--for-adapter") {
    GTEST_FLAG_SET(filter, ndverbs::test::filter_for_adapter(GTEST_FLAG_GET(filter)));
  }
  testing::UnitTest& tests = *testing::UnitTest::GetInstance();
  tests.listeners().Append(new ndverbs::test::Watchdog);  // GoogleTest owns its listeners.
  const int result = RUN_ALL_TESTS();
  // A filter that matches nothing is a mistake, not a pass.
  return tests.test_to_run_count() == 0 && !GTEST_FLAG_GET(list_tests) ? EXIT_FAILURE : result;
}
