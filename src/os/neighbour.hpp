// The system's table of the hosts on its links, which ARP and neighbour discovery fill.
#pragma once

#include "os/address.hpp"

namespace ndverbs::os {

enum class Neighbour {
  kUnlisted,    // It is behind a router, or nothing was sent to it, or the system does not say.
  kUnresolved,  // It has been asked for its link address, and has not answered.
  kResolved,
};

// Sends nothing. Of several links that list the host, one that has resolved it decides.
Neighbour neighbour_state(const SocketAddress& host) noexcept;

}  // namespace ndverbs::os
