#include "core/device/names.hpp"

#include <algorithm>

#include "base/text.hpp"
#include "core/error.hpp"

namespace ndverbs::core {

HostAndPort split_node(std::string_view node, std::string_view service) {
  node = base::trimmed(node);
  if (const auto scheme = node.find("://"); scheme != std::string_view::npos) {
    node.remove_prefix(scheme + 3);
  }
  const std::size_t colon = node.rfind(':');
  if (colon != std::string_view::npos && (node.find(':') == colon || node[colon - 1] == ']')) {
    if (service.empty()) service = node.substr(colon + 1);
    node = node.substr(0, colon);
  }
  if (node.starts_with('[') && node.ends_with(']')) node = node.substr(1, node.size() - 2);
  return {std::string(node), std::string(base::trimmed(service))};
}

std::vector<os::SocketAddress> look_up(const HostAndPort& name, int family, bool numeric) {
  std::string error;
  auto found = os::resolve({.node = name.host.empty() ? nullptr : name.host.c_str(),
                            .service = name.port.empty() ? "0" : name.port.c_str(),
                            .family = family,
                            .passive = true,
                            .numeric = numeric},
                           error);
  if (found.empty()) {
    fail(EINVAL, "cannot resolve node '{}' and service '{}': {}", name.host, name.port, error);
  }
  // Linux's RDMA programs resolve a name to IPv4 unless told otherwise, and both ends must agree.
  std::ranges::stable_sort(found, {},
                           [](const auto& address) { return address.family() != AF_INET; });
  return found;
}

}  // namespace ndverbs::core
