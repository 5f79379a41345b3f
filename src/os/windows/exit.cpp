#include "os/exit.hpp"

namespace ndverbs::os {

void at_exit(void (* /*action*/)()) noexcept {}

}  // namespace ndverbs::os
