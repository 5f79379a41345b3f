#include "os/terminal.hpp"

#include <unistd.h>

namespace ndverbs::os {

bool errors_go_to_terminal() noexcept { return isatty(STDERR_FILENO) != 0; }

}  // namespace ndverbs::os
