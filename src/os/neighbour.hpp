// The system's table of the hosts on its links, which ARP and neighbour discovery fill.
#pragma once

#include "os/address.hpp"

namespace ndverbs::os {

enum class Neighbour {
  kElsewhere,   // The route to the host is through a router, or the system does not say.
  kUnlisted,    // Nothing has been sent to the host lately, or its link has no addresses.
  kUnresolved,  // The host has been asked for its link address, and has not answered.
  kResolved,
};

// Sends nothing. Only the link that the route from `local` takes is looked at.
Neighbour neighbour_state(const SocketAddress& local, const SocketAddress& host) noexcept;

}  // namespace ndverbs::os
