#include "os/process.hpp"

#include <unistd.h>

namespace ndverbs::os {

std::uint32_t process_id() noexcept { return getpid(); }

}  // namespace ndverbs::os
