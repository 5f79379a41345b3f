#include "os/program_errno.hpp"

#include <cerrno>

namespace ndverbs::os {

void set_program_errno(int number) noexcept { errno = number; }

int program_errno() noexcept { return errno; }

}  // namespace ndverbs::os
