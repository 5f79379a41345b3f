#include "os/names.hpp"

#include <memory>

namespace ndverbs::os {

std::vector<SocketAddress> look_up_name(const NameLookup& lookup, int flags, std::string& error) {
  const addrinfo hints{.ai_flags = flags, .ai_family = lookup.family, .ai_socktype = SOCK_STREAM};
  addrinfo* first = nullptr;
  if (const int code = getaddrinfo(lookup.node, lookup.service, &hints, &first); code != 0) {
    error = gai_strerror(code);
    return {};
  }
  const std::unique_ptr<addrinfo, void (*)(addrinfo*)> owner(first, freeaddrinfo);
  return addresses_in(first);
}

}  // namespace ndverbs::os
