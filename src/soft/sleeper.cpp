#include "soft/sleeper.hpp"

#include "os/signals.hpp"
#include "soft/forked_child.hpp"

namespace ndverbs::soft {
namespace {

// A thread that is doing I/O does not notice a signal. So one that keeps waking for traffic that
// brings it no result, such as a peer's Writes, leaves that to the reactor's thread.
constexpr int kMostTurns = 4;

}  // namespace

bool Sleeper::sleep(os::Lock& lock, Time deadline) {
  bool undisturbed = true;
  const auto goes_on = [&] {
    return undisturbed && !has_fired() && !is_interrupted_ &&
           (deadline == kNever || Clock::now() < deadline);
  };
  if (goes_on() && !is_forked_child() && reactor_.begin_serving()) {
    const os::CancellationDeferred deferred;
    is_serving_ = true;
    for (int turn = 0; turn < kMostTurns && goes_on() && !reactor_.has_busy_callers(); ++turn)
      undisturbed = reactor_.wait(lock, deadline);
    is_serving_ = false;
    reactor_.end_serving();
  }
  if (goes_on()) {
    reactor_.add_dependant();
    while (goes_on()) undisturbed = woken_.wait(lock, deadline);
    reactor_.remove_dependant();
  }
  is_interrupted_ = false;
  return undisturbed;
}

void Sleeper::wake() {
  if (is_serving_) {
    reactor_.end_wait();
  } else {
    woken_.notify_all();
  }
}

}  // namespace ndverbs::soft
