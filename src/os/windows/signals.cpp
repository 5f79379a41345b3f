#include "os/signals.hpp"

namespace ndverbs::os {

bool has_interrupting_handler() noexcept { return false; }

void act_on_cancellation() {}

bool allow_cancellation(bool /*allowed*/) noexcept { return false; }

}  // namespace ndverbs::os
