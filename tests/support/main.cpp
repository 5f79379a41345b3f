// main() for any test program: GoogleTest with a time limit on each case.
#include <gtest/gtest.h>

#include <chrono>

#include <cstdio>
#include <cstdlib>

#include <thread>

#include "os/mutex.hpp"

namespace ndverbs::test {
namespace {

constexpr std::chrono::seconds kCaseTimeLimit{60};

// Many cases share a process, so a hang must name its case rather than wait for ctest's limit.
class Watchdog : public testing::EmptyTestEventListener {
 public:
  // A case may call exit().
  ~Watchdog() override {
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
  std::thread thread_;
};

}  // namespace
}  // namespace ndverbs::test

int main(int argc, char** argv) {
  testing::InitGoogleTest(&argc, argv);
  testing::UnitTest& tests = *testing::UnitTest::GetInstance();
  tests.listeners().Append(new ndverbs::test::Watchdog);  // GoogleTest owns its listeners.
  const int result = RUN_ALL_TESTS();
  // A filter that matches nothing is a mistake, not a pass.
  return tests.test_to_run_count() == 0 && !GTEST_FLAG_GET(list_tests) ? EXIT_FAILURE : result;
}
