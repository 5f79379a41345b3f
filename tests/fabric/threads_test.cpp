// FI_THREAD_SAFE. These cases matter most under ThreadSanitizer.
#include <gtest/gtest.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <cstring>
#include <numeric>
#include <thread>

#include "fabric/fixture/connection.hpp"

namespace ndverbs::test {
namespace {

constexpr std::size_t kThreads = 4;

void run_on_threads(const std::function<void(std::size_t)>& work) {
  std::vector<std::jthread> threads;
  threads.reserve(kThreads);
  for (std::size_t thread = 0; thread < kThreads; ++thread) {
    threads.emplace_back([&work, thread] { EXPECT_NO_THROW(work(thread)); });
  }
}

TEST(Threads, ShareOneEndpointAndItsQueues) {
  constexpr std::size_t kRounds = 150;
  using Numbers = std::array<std::size_t, kThreads * kRounds>;
  Pair pair;
  Numbers numbers{};
  std::iota(numbers.begin(), numbers.end(), 1);
  Buffer& source = pair.client.buffer(sizeof numbers);
  Buffer& target = pair.server.buffer(sizeof numbers);
  std::memcpy(source.data(), numbers.data(), sizeof numbers);

  // Each thread takes whichever completion comes next, so every waiter must be woken.
  run_on_threads([&](std::size_t thread) {
    constexpr std::size_t kSize = sizeof(std::size_t);
    for (std::size_t round = 0; round < kRounds; ++round) {
      const std::size_t offset = (thread * kRounds + round) * kSize;
      must(fi_recv(pair.server.ep.get(), target.data() + offset, kSize, target.desc(), 0, nullptr));
      must(fi_send(pair.client.ep.get(), source.data() + offset, kSize, source.desc(), 0, nullptr));
      await_success(*pair.client.tx);
      await_success(*pair.server.rx);
    }
  });

  Numbers arrived{};
  std::memcpy(arrived.data(), target.data(), sizeof arrived);
  std::ranges::sort(arrived);
  EXPECT_TRUE(arrived == numbers);
}

TEST(Threads, OpenUseAndCloseConnectionsSideBySide) {
  run_on_threads([](std::size_t thread) {
    for (int round = 0; round < 5; ++round) {
      Pair pair;
      expect_delivery(pair.client, pair.server, 1000 * thread);
    }
  });
}

TEST(Threads, ShutdownDuringPostsEndsEachOperationOnce) {
  Pair pair;
  Buffer& target = pair.server.buffer(8);
  std::atomic<std::size_t> posted = 0;
  run_on_threads([&](std::size_t thread) {
    for (int round = 0; round < 20; ++round) {
      if (fi_recv(pair.server.ep.get(), target.data(), 8, target.desc(), 0, context(0)) == 0) {
        ++posted;
      }
      if (thread == 0 && round == 10) {
        must(fi_shutdown(pair.server.ep.get(), 0));
      }
      std::this_thread::yield();
    }
  });
  for (std::size_t count = 0; count < posted; ++count) {
    ASSERT_EQ(next_completion(*pair.server.rx).err, FI_ECANCELED);
  }
  EXPECT_TRUE(stays_empty(*pair.server.rx));
}

}  // namespace
}  // namespace ndverbs::test
