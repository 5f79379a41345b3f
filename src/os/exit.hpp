#pragma once

namespace ndverbs::os {

// Runs `action` when this process exits normally or this library is unloaded, but not in a forked
// child. Only one may be given. Windows runs none: by then it has ended the other threads, wherever
// they stood, and may have shut its sockets down.
void at_exit(void (*action)()) noexcept;

}  // namespace ndverbs::os
