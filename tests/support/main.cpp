// main() for any test program: GoogleTest with a time limit on each case.
#include <gtest/gtest.h>

#include <chrono>
#include <condition_variable>
#include <cstdio>
#include <cstdlib>
#include <mutex>
#include <thread>

namespace ndverbs::test {
namespace {

constexpr std::chrono::seconds kCaseTimeLimit{60};

// Many cases share a process, so a hang must name its case rather than wait for ctest's limit.
class Watchdog : public testing::EmptyTestEventListener {
  void OnTestStart(const testing::TestInfo& test) override {
    thread_ = std::jthread([&test](const std::stop_token& finished) {
      std::mutex mutex;
      std::unique_lock lock(mutex);
      std::condition_variable_any().wait_for(lock, finished, kCaseTimeLimit, [] { return false; });
      if (!finished.stop_requested()) {
        std::printf("[  HUNG    ] %s.%s\n", test.test_suite_name(), test.name());
        std::fflush(stdout);
        std::_Exit(EXIT_FAILURE);
      }
    });
  }

  void OnTestEnd(const testing::TestInfo& /*test*/) override { thread_ = {}; }

  std::jthread thread_;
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
