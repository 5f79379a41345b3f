// A DLL's destructors run after Windows has ended the other threads, wherever they stood. A handler
// in the program's runtime runs too early: before those that the program registered first. Between
// the two lies the runtime's call of ExitProcess, so that is where the action goes.
#include "os/exit.hpp"

#include <atomic>

#include "os/module.hpp"
#include "os/windows/imports.hpp"

namespace ndverbs::os {
namespace {

using Exit = void WINAPI(UINT);

void (*exit_action)() = nullptr;

// Another library may have redirected one module's import and not another's.
template <int kModule>
struct Redirection {
  static inline Exit* next = nullptr;

  static void WINAPI exit_process(UINT code) {
    exit_action();
    next(code);
  }

  static void apply(HMODULE module) { redirect_import(module, "ExitProcess", exit_process, next); }
};

HMODULE if_runtime(HMODULE library) {
  return export_of<void()>(library, "_cexit") != nullptr ? library : nullptr;
}

}  // namespace

void at_exit(void (*action)()) noexcept {
  static std::atomic<bool> asked{false};
  if (asked.exchange(true)) return;
  exit_action = action;
  pin_own_module();
  // The program itself, which may hold a static runtime, and then the runtime that it imports.
  Redirection<0>::apply(GetModuleHandleW(nullptr));
  Redirection<1>::apply(first_among_program_imports(if_runtime));
}

}  // namespace ndverbs::os
