#include <gtest/gtest.h>

#include <csignal>
#include <filesystem>
#include <fstream>
#include <set>
#include <thread>

#include "fabric/fixture/connection.hpp"

namespace ndverbs::test {
namespace {

// Sends this thread a handled signal again and again, since the first may come before it blocks.
class Interrupter {
 public:
  Interrupter() : before_(std::signal(SIGUSR1, [](int) {})) {
    sender_ = std::jthread([target = pthread_self()](const std::stop_token& stop) {
      for (; !stop.stop_requested(); std::this_thread::sleep_for(std::chrono::milliseconds(5))) {
        pthread_kill(target, SIGUSR1);
      }
    });
  }
  ~Interrupter() {
    sender_ = {};
    std::signal(SIGUSR1, SIG_IGN);  // Discards one that is still on its way.
    std::signal(SIGUSR1, before_);
  }

 private:
  void (*before_)(int);
  std::jthread sender_;
};

TEST(Signals, EndAnEndlessWait) {
  const Host host;
  const Interrupter interrupter;
  fi_eq_entry event{};
  std::uint32_t kind = 0;
  EXPECT_EQ(fi_eq_sread(host.eq.get(), &kind, &event, sizeof event, -1, 0), -FI_EINTR);
  fi_cq_msg_entry entry{};
  EXPECT_EQ(fi_cq_sread(host.rx.get(), &entry, 1, nullptr, -1), -FI_EINTR);
}

std::set<std::filesystem::path> threads_of_this_process() {
  return {std::filesystem::directory_iterator("/proc/self/task"), {}};
}

bool blocks(const std::filesystem::path& thread, int signal) {
  std::ifstream status(thread / "status");
  std::string word;
  while (status >> word && word != "SigBlk:") {
  }
  std::uint64_t mask = 0;
  status >> std::hex >> mask;
  return (mask >> (signal - 1) & 1) != 0;
}

// If our threads took signals, a program that waits for SIGTERM with sigwait would be killed by it.
TEST(Signals, NeverGoToOurThreads) {
  const auto before = threads_of_this_process();
  const Pair pair;
  auto ours = threads_of_this_process();
  std::erase_if(ours, [&](const auto& thread) { return before.contains(thread); });
  EXPECT_FALSE(ours.empty());
  for (const auto& thread : ours) EXPECT_TRUE(blocks(thread, SIGTERM)) << thread;
}

}  // namespace
}  // namespace ndverbs::test
