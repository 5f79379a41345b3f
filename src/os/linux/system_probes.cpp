#include "os/system_probes.hpp"

namespace ndverbs::os {

std::vector<SystemProbe> system_probes() { return {}; }

}  // namespace ndverbs::os
