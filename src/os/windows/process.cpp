#include "os/process.hpp"

#include "os/platform.hpp"

namespace ndverbs::os {

std::uint32_t process_id() noexcept { return GetCurrentProcessId(); }

}  // namespace ndverbs::os
