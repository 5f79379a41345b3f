#include "support/child.hpp"

#include <gtest/gtest.h>

#include <cstdio>
#include <cstdlib>

namespace ndverbs::test {

constexpr const char* kChildVariable = "NDVERBS_TEST_CHILD";

std::unique_ptr<Process> start_child(const std::string& argument, Environment environment) {
  const testing::TestInfo& test = *testing::UnitTest::GetInstance()->current_test_info();
  const std::string filter =
      std::string("--gtest_filter=") + test.test_suite_name() + "." + test.name();
  environment.emplace_back(kChildVariable, argument);
  std::fflush(stdout);
  return std::make_unique<Process>(std::vector<std::string>{filter, "--gtest_brief=1"},
                                   environment);
}

std::optional<std::string> child_argument() {
  const char* argument = std::getenv(kChildVariable);
  return argument != nullptr ? std::optional<std::string>(argument) : std::nullopt;
}

bool delegated_to_child(const Environment& environment) {
  if (child_argument()) {
    return false;
  }
  EXPECT_EQ(start_child("delegate", environment)->wait(), 0)
      << "the case failed in its own process";
  return true;
}

}  // namespace ndverbs::test
