// The Nth call of a kind fails, for every N, through a whole connect, transfer and close.
#include <gtest/gtest.h>

#include <cstdio>
#include <thread>

#include "stress/end_pair.hpp"
#include "stress/linux/allocations.hpp"
#include "stress/linux/countdown.hpp"
#include "support/child.hpp"
#include "support/linux/holdings.hpp"
#include "support/profile_faults.hpp"

namespace ndverbs::stress {
namespace {

// False if a failure was reported. Wrong data or a hang is a Violation, which passes through.
bool succeeds() {
  try {
    EndPair ends;
    ends.connect();
    ends.transfer(ends.client, ends.server, 100);
    ends.transfer(ends.server, ends.client, EndPair::kLargest);
    ends.disconnect();
    return true;
  } catch (const std::runtime_error&) {
    return false;
  }
}

struct Trial {
  bool failure_came;
  bool succeeded;
};

// `attempt` runs the job with its Nth call failing.
template <class Attempt>
void fail_each_in_turn(const char* kind, long min_reported, Attempt attempt) {
  ASSERT_TRUE(succeeds());  // Libraries are loaded once, and stay.
  const auto threads = test::threads_running();
  long reported = 0;
  long nth = 1;
  for (;; ++nth) {
    SCOPED_TRACE(nth);
    Trial trial{};
    const auto leaves_something = [&] {
      const std::size_t blocks = allocations_alive();
      const auto descriptors = test::descriptors_open();
      trial = attempt(nth);
      await("threads to end", [&] { return test::threads_running() <= threads; });
      return allocations_alive() > blocks || test::descriptors_open() > descriptors;
    };
    // A warning that is given once, or a device met for the first time, is kept. A leak recurs.
    ASSERT_FALSE(leaves_something() && leaves_something());
    if (!trial.failure_came) {
      EXPECT_TRUE(trial.succeeded);
      break;
    }
    reported += trial.succeeded ? 0 : 1;
  }
  std::printf("%s: %ld failed, %ld reported, the rest made good\n", kind, nth - 1, reported);
  EXPECT_GE(reported, min_reported);
}

Trial attempt_with(Countdown& countdown, long nth) {
  countdown.start(nth);
  try {
    const bool succeeded = succeeds();
    const Trial trial{!countdown.is_running(), succeeded};
    countdown.start(0);
    return trial;
  } catch (const Violation& violation) {
    countdown.start(0);
    throw Violation(violation.what() + (", with call " + std::to_string(nth) + " failing"));
  }
}

TEST(Injection, EachAllocation) {
  fail_each_in_turn("allocations", 100,
                    [](long nth) { return attempt_with(failing_allocation, nth); });
}

TEST(Injection, EachSystemCall) {
  fail_each_in_turn("system calls", 10,
                    [](long nth) { return attempt_with(failing_system_call, nth); });
}

// A socket leaves the epoll set while it is polled. This makes adding it again fail.
TEST(Injection, AFailureToWatchASocketAgainLeavesTheAdapterListening) {
  using namespace std::chrono_literals;
  EndPair first;
  first.connect();
  first.transfer(first.client, first.server, 100);
  failing_system_call.start(1);
  await("the failure", [&] {
    for (int polls = 0; polls < 10'000 && failing_system_call.is_running(); ++polls) {
      first.client.end->poll(Queue::kReceive);
    }
    std::this_thread::sleep_for(5ms);
    return !failing_system_call.is_running();
  });
  EXPECT_NO_THROW(EndPair().connect());
}

void fail_each_nd_call(const char* kind, bool removal) {
  if (test::delegated_to_child({{"NDVERBS_PROVIDERS", os::packaged_library_path("ndprofile")},
                                {"NDVERBS_TEST_PROFILE", "plain"}})) {
    return;
  }
  fail_each_in_turn(kind, 20, [removal](long nth) {
    const test::ProfileFault fault(nth, removal);
    const bool succeeded = succeeds();
    return Trial{fault.has_happened(), succeeded};
  });
}

TEST(Injection, EachNdCall) { fail_each_nd_call("ND calls", false); }
TEST(Injection, RemovalOfTheAdapterAtEachNdCall) { fail_each_nd_call("removals", true); }

}  // namespace
}  // namespace ndverbs::stress
