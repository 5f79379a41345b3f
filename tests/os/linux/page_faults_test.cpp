// Each case has a process of its own, in which our handler is not yet installed.
#include <gtest/gtest.h>
#include <sys/mman.h>
#include <unistd.h>

#include <csignal>
#include <cstring>

#include "os/pages.hpp"
#include "support/pages.hpp"

namespace ndverbs::os {
namespace {

class PageFaults : public testing::Test {
 protected:
  PageFaults() {
    GTEST_FLAG_SET(death_test_style, "threadsafe");
    pages_.take_away(0, pages_.size());
  }

  void touch() const { *static_cast<volatile std::byte*>(pages_.data()) = std::byte{1}; }

  // Gives the program `action`, and then has one fault caught in front of it.
  void start_with(const struct sigaction& action) const {
    sigaction(SIGSEGV, &action, nullptr);
    if (access_pages([this] { touch(); })) _exit(1);
    std::fputs("caught;", stderr);
  }

  test::Pages pages_{test::Pages::kSize};
};

TEST_F(PageFaults, OthersStillEndTheProcess) {
  EXPECT_EXIT((start_with({}), touch()), testing::KilledBySignal(SIGSEGV), "caught;");
  EXPECT_EXIT((start_with({}), (void)access_pages([] { raise(SIGSEGV); })),
              testing::KilledBySignal(SIGSEGV), "caught;");
}

TEST_F(PageFaults, AreCaughtInAThreadThatBlocksEverySignal) {
  sigset_t all;
  sigfillset(&all);
  EXPECT_EXIT((pthread_sigmask(SIG_BLOCK, &all, nullptr), start_with({}), _exit(0)),
              testing::ExitedWithCode(0), "caught;");
}

TEST_F(PageFaults, OthersReachTheProgramsHandlerWithItsMask) {
  static const void* expected = nullptr;
  expected = pages_.data();
  struct sigaction action{};
  action.sa_flags = SA_SIGINFO;
  sigaddset(&action.sa_mask, SIGUSR1);
  action.sa_sigaction = [](int, siginfo_t* info, void*) {
    sigset_t blocked;
    pthread_sigmask(SIG_BLOCK, nullptr, &blocked);
    _exit(info->si_addr == expected && sigismember(&blocked, SIGUSR1) == 1 ? 42 : 2);
  };
  EXPECT_EXIT((start_with(action), touch()), testing::ExitedWithCode(42), "caught;");
}

TEST_F(PageFaults, HandlerForOneUseRunsOnce) {
  struct sigaction action{};
  action.sa_flags = static_cast<int>(SA_RESETHAND);
  action.sa_handler = [](int) { std::ignore = write(STDERR_FILENO, "handled;", 8); };
  EXPECT_EXIT((start_with(action), touch()), testing::KilledBySignal(SIGSEGV), "caught;handled;$");
}

TEST(MappedFile, PagesPastItsEndAreCaught) {
  constexpr std::size_t kLength = test::Pages::kSize;
  const int empty = memfd_create("empty", MFD_CLOEXEC);
  void* pages = mmap(nullptr, kLength, PROT_READ | PROT_WRITE, MAP_SHARED, empty, 0);
  ASSERT_NE(pages, MAP_FAILED);
  EXPECT_FALSE(access_pages([&] { std::memset(pages, 1, kLength); }));
  munmap(pages, kLength);
  close(empty);
}

}  // namespace
}  // namespace ndverbs::os
