#pragma once

#include <algorithm>

#include "os/address.hpp"

namespace ndverbs::os {

// The system-specific part of resolve(). `flags` are getaddrinfo's.
std::vector<SocketAddress> look_up_name(const NameLookup& lookup, int flags, std::string& error);

// The IPv4 and IPv6 addresses in getaddrinfo's list, each once.
template <class Entry>
std::vector<SocketAddress> addresses_in(const Entry* first) {
  std::vector<SocketAddress> found;
  for (const Entry* entry = first; entry != nullptr; entry = entry->ai_next) {
    const auto address = SocketAddress::from(entry->ai_addr, entry->ai_addrlen);
    if (address && std::ranges::find(found, *address) == found.end()) found.push_back(*address);
  }
  return found;
}

}  // namespace ndverbs::os
