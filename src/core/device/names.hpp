// Addresses as people type them.
#pragma once

#include <string>
#include <vector>

#include "os/address.hpp"

namespace ndverbs::core {

struct HostAndPort {
  std::string host;
  std::string port;
};

// Besides a plain name: [2001:db8::1], host:port, and libfabric's fi_sockaddr_in://host:port.
// `service`, if not empty, is the port.
HostAndPort split_node(std::string_view node, std::string_view service);

// IPv4 first. No host means the wildcard. Throws if there is no address.
std::vector<os::SocketAddress> look_up(const HostAndPort& name, int family, bool numeric);

}  // namespace ndverbs::core
