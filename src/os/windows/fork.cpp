#include "os/fork.hpp"

namespace ndverbs::os {

AtWork::AtWork() noexcept { ++count; }

void set_own_descriptor(SocketHandle /*descriptor*/, bool /*own*/) noexcept {}

}  // namespace ndverbs::os
