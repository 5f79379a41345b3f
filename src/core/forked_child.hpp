#pragma once

#include "core/error.hpp"
#include "os/fork.hpp"

namespace ndverbs::core {

// For the barrier of each face. Linux's verbs also refuses a forked child with EACCES.
inline void refuse_forked_child() {
  if (!os::forked_at_work) [[likely]]
    return;
  base::warn_user_once(os::kForkedAtWork);
  throw Error(EACCES, "");
}

}  // namespace ndverbs::core
