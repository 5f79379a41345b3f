// Checks for the times when our threads cannot run: after a fork, at exit, and in DllMain.
#pragma once

#include "core/error.hpp"
#include "os/fork.hpp"
#include "os/loader_state.hpp"

namespace ndverbs::core {

[[noreturn]] NDVERBS_COLD inline void fail_in_forked_child() {
  base::warn_user_once(os::kForkedAtWork);
  throw Error(EACCES, "");
}

// Each API layer calls this on entry. Linux's verbs also fails with EACCES in a forked child.
NDVERBS_INLINE void refuse_forked_child() {
  if (os::forked_at_work) fail_in_forked_child();
}

// Each API layer calls this on entry, to catch a call from a DLL's destructor at process exit.
inline void refuse_after_threads_ended() {
  if (!os::threads_have_ended()) [[likely]]
    return;
  base::warn_user_once(
      "the process is exiting and Windows has ended its threads, so a DLL's destructor can only "
      "disconnect and close");
  throw Error(ECANCELED, "");
}

// Guards listen and connect. The program would wait for an event that needs one of our threads, and
// no thread can start under Windows' loader lock.
inline void refuse_under_loader_lock() {
  if (!os::holds_loader_lock()) return;
  fail(EDEADLK,
       "cannot listen or connect in DllMain or a DLL's static constructor or destructor, where no "
       "thread can start. Do it on first use");
}

// Whether a close should succeed and do nothing. A forked child's objects belong to its parent, and
// the system frees those of an exiting process.
inline bool leaves_objects_alone() noexcept {
  return os::forked_at_work || os::threads_have_ended();
}

}  // namespace ndverbs::core
