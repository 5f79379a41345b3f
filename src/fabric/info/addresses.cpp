#include "fabric/info/addresses.hpp"

#include <algorithm>
#include <cstring>

#include "core/device/names.hpp"
#include "fabric/entry.hpp"

namespace ndverbs::fabric {
namespace {

Route hinted_route(const fi_info* hints) {
  if (hints == nullptr) return {};
  return {read_address(hints->src_addr, hints->src_addrlen, "src_addr"),
          read_address(hints->dest_addr, hints->dest_addrlen, "dest_addr").as_destination()};
}

bool has_family(const os::SocketAddress& address, int family) {
  return address.empty() || family == AF_UNSPEC || address.family() == family;
}

}  // namespace

os::SocketAddress read_address(const void* address, std::size_t length, const char* field) {
  if (address == nullptr) return {};
  if (const auto valid = os::SocketAddress::from(address, length)) return *valid;
  fail(FI_EINVAL, "{} is not a whole IPv4 or IPv6 socket address", field);
}

int write_address(const os::SocketAddress& address, void* buffer, std::size_t* length) {
  const std::size_t capacity = std::exchange(required(length, "addrlen"), address.size());
  if (buffer != nullptr) std::memcpy(buffer, address.get(), std::min(capacity, *length));
  return capacity < *length ? -FI_ETOOSMALL : 0;
}

int family_of_format(std::uint32_t format) {
  switch (format) {
    case FI_FORMAT_UNSPEC:
    case FI_SOCKADDR: return AF_UNSPEC;
    case FI_SOCKADDR_IN: return AF_INET;
    case FI_SOCKADDR_IN6: return AF_INET6;
    default: fail(FI_ENODATA, "addr_format is {}; NetworkDirect takes only IP addresses", format);
  }
}

std::vector<Route> routes_of(const Query& query) {
  const int family = family_of_format(query.hints != nullptr ? query.hints->addr_format : 0);
  const Route hinted = hinted_route(query.hints);
  const core::HostAndPort name = core::split_node(query.node != nullptr ? query.node : "",
                                                  query.service != nullptr ? query.service : "");
  std::vector<Route> routes;
  const bool names_source =
      (query.flags & FI_SOURCE) != 0 || (name.host.empty() && hinted.destination.empty());
  if (name.host.empty() && name.port.empty()) {
    routes.push_back(hinted);
  } else {
    for (const auto& address : core::look_up(name, family, (query.flags & FI_NUMERICHOST) != 0)) {
      Route& route = routes.emplace_back(hinted);
      os::SocketAddress& named = names_source ? route.source : route.destination;
      // A service with no node sets the port of the address in the hints.
      const bool port_only = name.host.empty() && !named.empty();
      named = port_only ? named.with_port(address.port()) : address;
      route.destination = route.destination.as_destination();
      if (port_only) break;
    }
  }
  std::erase_if(routes, [&](const Route& route) {
    return !has_family(route.source, family) || !has_family(route.destination, family) ||
           !has_family(route.source, route.destination.family());
  });
  if (routes.empty())
    fail(FI_ENODATA, "src_addr, dest_addr, node and addr_format mix IPv4 and IPv6");
  return routes;
}

}  // namespace ndverbs::fabric
