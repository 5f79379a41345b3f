#include "os/linux/page_faults.hpp"

#include <pthread.h>
#include <ucontext.h>

#include <atomic>
#include <csignal>
#include <cstdint>

#include "os/module.hpp"
#include "os/pages.hpp"

namespace ndverbs::os {
namespace {

struct ThreadState {
  void** jump_buffer;  // That of __builtin_setjmp, while the thread is in call_catching_faults().
  bool is_prepared;
};
thread_local ThreadState this_thread;

// The signal handler finds a prepared thread's state through this key. Its first use of a
// thread_local in a loaded library would allocate.
pthread_key_t thread_state_key;

void** jump_buffer() {
  const auto* state = static_cast<const ThreadState*>(pthread_getspecific(thread_state_key));
  return state != nullptr ? state->jump_buffer : nullptr;
}

struct EarlierHandler {
  struct sigaction action{};
  std::atomic<bool> has_run{false};
};
EarlierHandler earlier_segv;
EarlierHandler earlier_bus;

EarlierHandler& earlier_handler(int signal) {
  return signal == SIGSEGV ? earlier_segv : earlier_bus;
}

[[noreturn, gnu::noinline]] void jump_back() { __builtin_longjmp(jump_buffer(), 1); }

// The handler returns before the jump, so that the kernel puts back the signal mask and the
// floating-point modes, and a sanitizer sees the handler end.
void resume_at_jump(ucontext_t& context) {
#ifdef __x86_64__
  greg_t* registers = context.uc_mcontext.gregs;
  registers[REG_RSP] = (registers[REG_RSP] & ~greg_t{15}) - 8;  // As after a call.
  registers[REG_RIP] = reinterpret_cast<greg_t>(&jump_back);
#elif defined(__aarch64__)
  context.uc_mcontext.pc = reinterpret_cast<std::uintptr_t>(&jump_back);
#else
  pthread_sigmask(SIG_SETMASK, &context.uc_sigmask, nullptr);
  jump_back();
#endif
}

bool was_sent(const siginfo_t& info) { return info.si_code <= 0; }

// Does what the kernel would have done without our handler.
void pass_on(int signal, siginfo_t* info, void* context) {
  EarlierHandler& earlier = earlier_handler(signal);
  const struct sigaction& action = earlier.action;
  if (action.sa_handler == SIG_IGN && was_sent(*info)) return;
  const bool is_spent = (action.sa_flags & SA_RESETHAND) != 0 && earlier.has_run.exchange(true);
  if (is_spent || action.sa_handler == SIG_DFL || action.sa_handler == SIG_IGN) {
    // A fault happens again on return, so the core dump shows its true place.
    std::signal(signal, SIG_DFL);
    if (was_sent(*info)) std::raise(signal);
  } else if ((action.sa_flags & SA_SIGINFO) != 0) {
    action.sa_sigaction(signal, info, context);
  } else {
    action.sa_handler(signal);
  }
}

void on_fault(int signal, siginfo_t* info, void* context) {
  if (jump_buffer() != nullptr && !was_sent(*info)) {
    resume_at_jump(*static_cast<ucontext_t*>(context));
  } else {
    pass_on(signal, info, context);
  }
}

NDVERBS_COLD bool chain_fault_handler() noexcept {
  if (pthread_key_create(&thread_state_key, nullptr) != 0) return false;
  // A later handler may keep the address of ours, so ours can never be taken away.
  pin_own_module();
  for (const int signal : {SIGSEGV, SIGBUS}) {
    struct sigaction& earlier = earlier_handler(signal).action;
    sigaction(signal, nullptr, &earlier);
    // The earlier handler runs inside ours, and needs the mask and the stack that it asked for.
    struct sigaction ours = earlier;
    ours.sa_sigaction = on_fault;
    ours.sa_flags = SA_SIGINFO | (earlier.sa_flags & (SA_ONSTACK | SA_NODEFER | SA_RESTART));
    sigaction(signal, &ours, nullptr);
  }
  return true;
}

bool is_installed() noexcept {
  static const bool installed = chain_fault_handler();
  return installed;
}

// A fault in a thread that blocks its signal ends the process, whatever the handler. Worker threads
// often block every signal.
NDVERBS_COLD void prepare_thread() noexcept {
  if (!is_installed()) return;
  sigset_t faults;
  sigemptyset(&faults);
  sigaddset(&faults, SIGSEGV);
  sigaddset(&faults, SIGBUS);
  pthread_sigmask(SIG_UNBLOCK, &faults, nullptr);
  this_thread.is_prepared = pthread_setspecific(thread_state_key, &this_thread) == 0;
}

}  // namespace

void install_fault_handler() noexcept { is_installed(); }

bool call_catching_faults(void (*function)(void*), void* argument) noexcept {
  ThreadState* const volatile state = &this_thread;
  if (!state->is_prepared) prepare_thread();
  void* buffer[5];
  void** const volatile outer = state->jump_buffer;
  if (__builtin_setjmp(buffer) != 0) {
    state->jump_buffer = outer;
    return false;
  }
  state->jump_buffer = buffer;
  function(argument);
  state->jump_buffer = outer;
  return true;
}

}  // namespace ndverbs::os
