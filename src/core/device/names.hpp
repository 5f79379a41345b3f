// Parsing and resolving the node and service names that a program passes in.
#pragma once

#include <string>
#include <vector>

#include "os/address.hpp"

namespace ndverbs::core {

struct HostAndPort {
  std::string host;
  std::string port;
};

// `node` is a plain name, [2001:db8::1], host:port, or libfabric's fi_sockaddr_in://host:port. A
// `service` that is not empty overrides the port in `node`.
HostAndPort split_node(std::string_view node, std::string_view service);

// Resolves a name, listing IPv4 first. An empty host means the wildcard. Throws if none is found.
std::vector<os::SocketAddress> look_up(const HostAndPort& name, int family, bool numeric);

}  // namespace ndverbs::core
