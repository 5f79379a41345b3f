// Structured exception handling belongs to one stack frame, so nothing is installed in the process
// and nothing has to be taken away when the library is unloaded.
#include "os/pages.hpp"
#include "os/platform.hpp"

extern "C" LONG ndverbs_page_fault_filter(const EXCEPTION_POINTERS* exception) {
  const DWORD code = exception->ExceptionRecord->ExceptionCode;
  return code == EXCEPTION_ACCESS_VIOLATION || code == EXCEPTION_IN_PAGE_ERROR
             ? EXCEPTION_EXECUTE_HANDLER
             : EXCEPTION_CONTINUE_SEARCH;
}

#ifdef _MSC_VER

static bool ndverbs_try_call(void* argument, void (*function)(void*)) {
  __try {
    function(argument);
    return true;
  } __except (ndverbs_page_fault_filter(GetExceptionInformation())) {
    return false;
  }
}

#else

// GCC has no __try, so this is what other compilers make of the function above.
// The nop keeps the call's return address inside the guarded range.
extern "C" bool ndverbs_try_call(void* argument, void (*function)(void*)) noexcept;
asm(R"(
  .text
  .globl ndverbs_try_call
  .def ndverbs_try_call; .scl 2; .type 32; .endef
  .seh_proc ndverbs_try_call
ndverbs_try_call:
  subq $40, %rsp
  .seh_stackalloc 40
  .seh_endprologue
.Lndverbs_try:
  call *%rdx
  nop
.Lndverbs_tried:
  movl $1, %eax
  addq $40, %rsp
  ret
.Lndverbs_except:
  xorl %eax, %eax
  addq $40, %rsp
  ret
  .seh_handler __C_specific_handler, @except
  .seh_handlerdata
  .long 1
  .rva .Lndverbs_try, .Lndverbs_tried, ndverbs_page_fault_filter, .Lndverbs_except
  .text
  .seh_endproc
)");

#endif

namespace ndverbs::os {

bool call_catching_faults(void (*function)(void*), void* argument) noexcept {
  return ndverbs_try_call(argument, function);
}

}  // namespace ndverbs::os
