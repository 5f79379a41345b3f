// Addresses as libfabric passes them.
#pragma once

#include <vector>

#include "fabric/libfabric.hpp"
#include "os/address.hpp"

namespace ndverbs::fabric {

// Returns an empty address for a null pointer. Throws, naming `field`, unless the address is IPv4
// or IPv6.
os::SocketAddress read_address(const void* address, std::size_t length, const char* field);

// Follows fi_getname: copies as much as fits, stores the full size in `length`, and returns
// -FI_ETOOSMALL if the address was cut.
int write_address(const os::SocketAddress& address, void* buffer, std::size_t* length);

// Returns AF_UNSPEC for a format that allows both IPv4 and IPv6. Throws for one that is not IP.
int family_of_format(std::uint32_t format);

// The arguments of fi_getinfo.
struct Query {
  std::uint32_t version;
  const char* node;
  const char* service;
  std::uint64_t flags;
  const fi_info* hints;
};

// Either address may be empty.
struct Route {
  os::SocketAddress source;
  os::SocketAddress destination;
};

// Returns the routes that a query may mean, best first, since a name may have several addresses.
// Throws if there is none.
std::vector<Route> routes_of(const Query& query);

}  // namespace ndverbs::fabric
