// Shared by the two programs that run threads side by side over ndnull. They use the tests'
// fixtures, so --gtest_filter chooses the number of threads.
#pragma once

#include <gtest/gtest.h>

#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <functional>
#include <thread>
#include <vector>

namespace ndverbs::bench {

// Posts one request and polls its completion. False if either failed.
using Step = std::function<bool()>;

// Repeats each step on a thread of its own, and prints the millions of steps in a second.
inline void print_rate(const std::vector<Step>& steps) {
  constexpr int kSteps = 10'000'000;
  const auto start = std::chrono::steady_clock::now();
  std::vector<std::jthread> threads;
  threads.reserve(steps.size());
  for (const Step& step : steps) {
    threads.emplace_back([&step] {
      for (int count = 0; count < kSteps; ++count) {
        if (!step()) std::abort();
      }
    });
  }
  threads.clear();
  const std::chrono::duration<double, std::micro> time = std::chrono::steady_clock::now() - start;
  std::printf("rate %g\n", static_cast<double>(steps.size()) * kSteps / time.count());
}

void run_threads(int count);

}  // namespace ndverbs::bench
