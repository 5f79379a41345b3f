#include "os/exit.hpp"

#include <unistd.h>

namespace ndverbs::os {

// A destructor, since TSan would call a handler of atexit's after its library has been unloaded.
void at_exit(void (*action)()) noexcept {
  static const struct AtExit {
    void (*action)();
    pid_t process;
    ~AtExit() {
      if (getpid() == process) action();
    }
  } registered{action, getpid()};
}

}  // namespace ndverbs::os
