#include <gtest/gtest.h>

#include <array>
#include <thread>

#include "os/completion_port.hpp"
#include "os/mutex.hpp"
#include "os/overlapped_file.hpp"

namespace ndverbs::os {
namespace {

TEST(Mutex, ThreadsTakeTurnsWithoutALostWakeUp) {
  constexpr int kThreads = 3;
  constexpr int kTurns = 600;
  Mutex mutex;
  Condition changed;
  int turn = 0;
  const auto play = [&](int first) {
    for (int mine = first; mine < kTurns; mine += kThreads) {
      Lock lock(mutex);
      changed.wait_for(lock, [&] { return turn == mine; });
      ++turn;
      changed.notify_all();
    }
  };
  {
    const std::array<std::jthread, kThreads> players{std::jthread(play, 2), std::jthread(play, 1),
                                                     std::jthread(play, 0)};
  }
  EXPECT_EQ(turn, kTurns);
}

TEST(Mutex, WaitEndsAtItsDeadline) {
  Mutex mutex;
  Lock lock(mutex);
  const Deadline deadline = deadline_after(20);
  EXPECT_FALSE(Condition().wait_for(lock, [] { return false; }, deadline));
  EXPECT_GE(Clock::now(), deadline);
  EXPECT_FALSE(mutex.try_lock());
}

struct Overlapped : testing::Test {
  Overlapped() { port.attach(handle.get()); }

  CompletionPort port;
  OverlappedFiles files;
  FileHandle handle{files.create()};
  std::shared_ptr<OverlappedFile> file = files.find(handle.get());
};

constexpr auto kCanceledStatus = static_cast<HRESULT>(0xC0000120);

TEST_F(Overlapped, RequestsReachThePortInTheOrderThatTheyFinish) {
  std::array<OVERLAPPED, 2> requests{};
  for (OVERLAPPED& request : requests) begin_request(&request);
  EXPECT_EQ(port.wait(deadline_after(0)), nullptr);
  EXPECT_EQ(request_status(&requests.back(), false), 0x103);
  file->finish(&requests.back(), kCanceledStatus);
  file->finish(&requests.front(), 0);
  EXPECT_EQ(port.wait(), &requests.back());
  EXPECT_EQ(port.wait(), &requests.front());
  EXPECT_EQ(request_status(&requests.back(), false), kCanceledStatus);
  EXPECT_EQ(request_status(&requests.front(), false), 0);
}

TEST_F(Overlapped, AwaitedRequestStaysOffThePort) {
  AwaitedRequest request;
  begin_request(request.get());
  const std::jthread provider([&] { file->finish(request.get(), kCanceledStatus); });
  EXPECT_EQ(request_status(request.get(), true), kCanceledStatus);
  EXPECT_EQ(port.wait(deadline_after(20)), nullptr);
}

TEST_F(Overlapped, ForeignHandleIsNotFound) { EXPECT_EQ(files.find(&port), nullptr); }

}  // namespace
}  // namespace ndverbs::os
