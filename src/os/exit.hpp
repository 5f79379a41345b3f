#pragma once

namespace ndverbs::os {

// Runs `action` when this process exits normally: after the program's own exit handlers and static
// destructors, while its other threads still live. It does not run in a forked child, unless that
// has asked too. Only one action may be given, and this library stays loaded for it.
void at_exit(void (*action)()) noexcept;

}  // namespace ndverbs::os
