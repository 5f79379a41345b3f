#include "os/exit.hpp"

#include <unistd.h>

#include <cstdlib>

namespace ndverbs::os {

void at_exit(void (*action)()) noexcept {
  static void (*const wanted)() = action;
  static const pid_t process = getpid();
  [[maybe_unused]] static const int registered = std::atexit([] {
    if (getpid() == process) wanted();
  });
}

}  // namespace ndverbs::os
