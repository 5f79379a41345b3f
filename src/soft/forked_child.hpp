#pragma once

#include "base/log.hpp"
#include "os/fork.hpp"

namespace ndverbs::soft {

// Whether this process was forked while the adapter was open. If so, warns the user once.
inline bool is_forked_child() noexcept {
  if (!os::forked_at_work) [[likely]]
    return false;
  base::warn_user_once(os::kForkedAtWork);
  return true;
}

}  // namespace ndverbs::soft
