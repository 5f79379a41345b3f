// Addresses as libfabric passes them.
#pragma once

#include <vector>

#include "fabric/libfabric.hpp"
#include "os/address.hpp"

namespace ndverbs::fabric {

// Empty for a null pointer. Throws, naming `field`, unless it is IPv4 or IPv6.
os::SocketAddress read_address(const void* address, std::size_t length, const char* field);

// The contract of fi_getname: as much as fits, the full size, and -FI_ETOOSMALL if that is more.
int write_address(const os::SocketAddress& address, void* buffer, std::size_t* length);

// AF_UNSPEC for a format that allows both. Throws for one that is not IP.
int family_of_format(std::uint32_t format);

// What fi_getinfo was asked about.
struct Query {
  std::uint32_t version;
  const char* node;
  const char* service;
  std::uint64_t flags;
  const fi_info* hints;
};

// Either may be empty.
struct Route {
  os::SocketAddress source;
  os::SocketAddress destination;
};

// The meanings of a query, best first: a name may have several addresses. Throws if it has none.
std::vector<Route> routes_of(const Query& query);

}  // namespace ndverbs::fabric
