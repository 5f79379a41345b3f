#include "os/exit.hpp"

#include <cxxabi.h>
#include <unistd.h>

#include <atomic>

#include "os/module.hpp"

namespace ndverbs::os {
namespace {

std::atomic<void (*)()> exit_action{nullptr};
std::atomic<pid_t> asking_process{0};

// This runs after the program's handlers, but among the destructors of its libraries. A handler
// that is registered now, and for no library, runs after the last of those.
[[gnu::destructor]] void queue_exit_action() {
  if (asking_process != getpid()) return;
  if (abi::__cxa_atexit([](void*) { exit_action.load()(); }, nullptr, nullptr) != 0) {
    exit_action.load()();
  }
}

}  // namespace

void at_exit(void (*action)()) noexcept {
  if (exit_action.exchange(action) == nullptr) pin_own_module();
  asking_process = getpid();
}

}  // namespace ndverbs::os
