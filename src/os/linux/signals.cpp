#include "os/signals.hpp"

#include <pthread.h>

#include <algorithm>
#include <csignal>

#include "os/linux/fault_signals.hpp"

namespace ndverbs::os {

bool has_interrupting_handler() noexcept {
  for (int number = 1; number < NSIG; ++number) {
    // A fault cannot happen to a thread that sleeps.
    if (std::ranges::count(kFaultSignals, number) != 0) continue;
    struct sigaction action{};
    if (sigaction(number, nullptr, &action) != 0 || (action.sa_flags & SA_RESTART) != 0) continue;
    // A handler with SA_RESETHAND is gone once it has run, but its flags stay.
    const bool ran_once = (static_cast<unsigned>(action.sa_flags) & SA_RESETHAND) != 0;
    if (ran_once || (action.sa_handler != SIG_DFL && action.sa_handler != SIG_IGN)) return true;
  }
  return false;
}

void act_on_cancellation() { pthread_testcancel(); }

bool allow_cancellation(bool allowed) noexcept {
  int before = 0;
  pthread_setcancelstate(allowed ? PTHREAD_CANCEL_ENABLE : PTHREAD_CANCEL_DISABLE, &before);
  return before == PTHREAD_CANCEL_ENABLE;
}

}  // namespace ndverbs::os
