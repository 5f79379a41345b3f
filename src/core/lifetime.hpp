// The times in a process's life at which our threads cannot work for the caller.
#pragma once

#include "core/error.hpp"
#include "os/fork.hpp"
#include "os/loader_state.hpp"

namespace ndverbs::core {

// For the barrier of each face. Linux's verbs also refuses a forked child with EACCES.
inline void refuse_forked_child() {
  if (!os::forked_at_work) [[likely]]
    return;
  base::warn_user_once(os::kForkedAtWork);
  throw Error(EACCES, "");
}

// Likewise, for a DLL's destructor at exit.
inline void refuse_after_threads_ended() {
  if (!os::threads_have_ended()) [[likely]]
    return;
  base::warn_user_once(
      "the process is exiting and Windows has ended its threads, so a DLL's destructor can only "
      "disconnect and close");
  throw Error(ECANCELED, "");
}

// For a call that starts something which the program would then wait for.
inline void refuse_under_loader_lock() {
  if (!os::holds_loader_lock()) return;
  fail(EDEADLK,
       "cannot listen or connect in DllMain or a DLL's static constructor or destructor, where no "
       "thread can start. Do it on first use");
}

// Whether a close should succeed and do nothing. A forked child's objects are its parent's, and an
// exiting process loses them anyway.
inline bool leaves_objects_alone() noexcept {
  return os::forked_at_work || os::threads_have_ended();
}

}  // namespace ndverbs::core
