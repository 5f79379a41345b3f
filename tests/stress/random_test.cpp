#include <gtest/gtest.h>

#include <algorithm>
#include <cstdio>

#include "stress/program.hpp"

namespace ndverbs::stress {
namespace {

// Threads interleave differently each time, so a shorter program gets several chances to fail.
bool can_fail(const Program& program) {
  for (int attempt = 0; attempt < 10; ++attempt) {
    if (!run(program).empty()) return true;
  }
  return false;
}

TEST(RandomPrograms, KeepToTheModel) {
  for (const std::uint32_t seed : seeds()) {
    // The seed is printed first, since nothing can be printed after a crash or a deadlock.
    std::printf("NDVERBS_TEST_SEED=%u\n", seed);
    std::fflush(stdout);
    const Program program = random_program(seed);
    const std::string broken = run(program);
    if (broken.empty()) continue;
    ADD_FAILURE() << "NDVERBS_TEST_SEED=" << seed << ": " << broken;
    std::fflush(stdout);
    FAIL() << "it shrinks to:\n" << text_of(shrink(program, can_fail));
  }
}

TEST(RandomPrograms, ShrinkToTheStepsThatMatter) {
  Program program(50, {0, Action::kPoll, 0});
  program[7] = {1, Action::kSend, 5};
  program[40] = {2, Action::kShutDown, 1};
  const auto fails = [](const Program& steps) {
    return std::ranges::count(steps, Action::kPoll, &Step::action) + 2 == std::ssize(steps);
  };
  EXPECT_EQ(text_of(shrink(program, fails)), "thread 1: send 5\nthread 2: shut down 1\n");
}

}  // namespace
}  // namespace ndverbs::stress
