#pragma once

#include "soft/reactor.hpp"

namespace ndverbs::soft {

// A caller's thread that sleeps until a completion queue has a result. It takes the place of the
// reactor's thread, unless other callers depend on that. All but has_fired() need the reactor's
// lock.
class Sleeper {
 public:
  explicit Sleeper(Reactor& reactor) : reactor_(reactor) {}

  void arm() { has_fired_.store(false, std::memory_order_relaxed); }
  bool has_fired() const { return has_fired_.load(std::memory_order_acquire); }
  void fire() {
    has_fired_.store(true, std::memory_order_release);
    wake();
  }
  void interrupt() {
    is_interrupted_ = true;
    wake();
  }

  // False if a signal handler ran.
  bool sleep(os::Lock& lock, Time deadline);

 private:
  void wake();

  Reactor& reactor_;
  std::atomic<bool> has_fired_{true};
  bool is_interrupted_ = false;
  bool is_serving_ = false;
  os::Condition woken_;
};

}  // namespace ndverbs::soft
