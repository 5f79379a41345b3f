#pragma once

#include <atomic>

namespace ndverbs::stress {

// Picks the Nth of some calls, on whichever thread it comes.
class Countdown {
 public:
  // 0 picks none.
  void start(long nth) { left_ = nth; }
  bool is_due() { return left_ > 0 && left_.fetch_sub(1) == 1; }
  bool is_running() const { return left_ > 0; }

 private:
  std::atomic<long> left_{0};
};

// Defined in allocations.cpp and system_calls.cpp. The call that each picks fails.
extern Countdown failing_allocation;
extern Countdown failing_system_call;

}  // namespace ndverbs::stress
