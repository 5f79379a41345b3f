#include "os/firewall.hpp"

namespace ndverbs::os {

std::optional<Firewall> read_firewall() { return std::nullopt; }

}  // namespace ndverbs::os
