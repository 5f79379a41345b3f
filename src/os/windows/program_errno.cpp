#include "os/program_errno.hpp"

#include <cerrno>
#include <initializer_list>

#include "os/windows/imports.hpp"

namespace ndverbs::os {
namespace {

// Each C runtime has such a function, which gives the calling thread's errno.
using ErrnoLocation = int*();

ErrnoLocation* errno_of_runtime(HMODULE library) {
  return export_of<ErrnoLocation>(library, "_errno");
}

ErrnoLocation* find_program_errno() {
  // For a static runtime, <ndverbs/verbs_prelude.h> makes the program export the function.
  auto* const* handed = export_of<ErrnoLocation*>(GetModuleHandleW(nullptr), "ndverbs_errno");
  return handed != nullptr ? *handed : first_among_program_imports(errno_of_runtime);
}

}  // namespace

// The caller may be a DLL on another runtime than its program's, so errno is set in all the usual
// runtimes.
void set_program_errno(int number) noexcept {
  static ErrnoLocation* const programs = find_program_errno();
  for (ErrnoLocation* location : {programs, errno_of_runtime(GetModuleHandleW(L"ucrtbase.dll")),
                                  errno_of_runtime(GetModuleHandleW(L"ucrtbased.dll"))}) {
    if (location != nullptr) *location() = number;
  }
  errno = number;
}

int program_errno() noexcept { return errno; }

}  // namespace ndverbs::os
