#include "os/thread.hpp"

#include <csignal>

#include "os/linux/fault_signals.hpp"

namespace ndverbs::os {
namespace {

class BlockedSignals {
 public:
  BlockedSignals() {
    sigset_t all;
    sigfillset(&all);
    // A fault is the thread's own, and the program's handler should see it.
    for (const int fault : kFaultSignals) sigdelset(&all, fault);
    pthread_sigmask(SIG_BLOCK, &all, &before_);
  }
  ~BlockedSignals() { pthread_sigmask(SIG_SETMASK, &before_, nullptr); }

 private:
  sigset_t before_{};
};

}  // namespace

// A thread inherits its mask, so there is no moment at which it could take a signal.
std::thread start_background_thread(std::function<void()> body) {
  const BlockedSignals blocked;
  return std::thread(std::move(body));
}

}  // namespace ndverbs::os
