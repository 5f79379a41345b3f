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

// Holds the buffer of a thread's __builtin_setjmp while it is in call_catching_faults(). A
// thread_local would either allocate in the signal handler, or need room that dlopen may not find.
// In a loaded library it also makes GCC 12's LeakSanitizer crash at the program's exit.
pthread_key_t jump_buffer_key;

// The key points here between calls, in a thread that has unblocked the fault signals.
void* between_calls;

void** jump_buffer() { return static_cast<void**>(pthread_getspecific(jump_buffer_key)); }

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
  if (jump_buffer() != nullptr && jump_buffer() != &between_calls && !was_sent(*info)) {
    resume_at_jump(*static_cast<ucontext_t*>(context));
  } else {
    pass_on(signal, info, context);
  }
}

NDVERBS_COLD bool chain_fault_handler() noexcept {
  if (pthread_key_create(&jump_buffer_key, nullptr) != 0) return false;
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

// A fault in a thread that blocks its signal ends the process, whatever the handler. Worker threads
// often block every signal.
NDVERBS_COLD void* unblock_faults() noexcept {
  sigset_t faults;
  sigemptyset(&faults);
  sigaddset(&faults, SIGSEGV);
  sigaddset(&faults, SIGBUS);
  pthread_sigmask(SIG_UNBLOCK, &faults, nullptr);
  return static_cast<void*>(&between_calls);
}

bool is_installed() noexcept {
  static const bool installed = chain_fault_handler();
  return installed;
}

}  // namespace

void install_fault_handler() noexcept { is_installed(); }

bool call_catching_faults(void (*function)(void*), void* argument) noexcept {
  if (!is_installed()) [[unlikely]] {
    function(argument);
    return true;
  }
  void* buffer[5];
  void* const held = static_cast<void*>(jump_buffer());
  void* const volatile outer = held != nullptr ? held : unblock_faults();
  if (__builtin_setjmp(buffer) != 0) {
    pthread_setspecific(jump_buffer_key, outer);
    return false;
  }
  pthread_setspecific(jump_buffer_key, static_cast<void*>(buffer));
  function(argument);
  pthread_setspecific(jump_buffer_key, outer);
  return true;
}

}  // namespace ndverbs::os
