#include "os/kernel_rdma.hpp"

namespace ndverbs::os {

bool kernel_has_iwarp_device() noexcept { return false; }

}  // namespace ndverbs::os
