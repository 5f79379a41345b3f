#include <ifaddrs.h>
#include <linux/ethtool.h>
#include <linux/sockios.h>
#include <net/if.h>
#include <net/if_arp.h>
#include <sys/ioctl.h>

#include <cstring>
#include <memory>

#include "os/interfaces.hpp"

namespace ndverbs::os {
namespace {

LinkKind link_kind(unsigned hardware_type) {
  switch (hardware_type) {
    case ARPHRD_LOOPBACK: return LinkKind::kLoopback;
    case ARPHRD_ETHER: return LinkKind::kEthernet;
    case ARPHRD_INFINIBAND: return LinkKind::kInfiniBand;
    default: return LinkKind::kOther;
  }
}

// Uses ioctls on a socket, since /sys may show another network namespace.
void describe_link(LocalAddress& local) {
  const SocketHandle probe = socket(local.address.family(), SOCK_DGRAM | SOCK_CLOEXEC, 0);
  if (probe == kNoSocket) return;
  ifreq request{};
  local.interface_name.copy(request.ifr_name, IFNAMSIZ - 1);
  if (ioctl(probe, SIOCGIFMTU, &request) == 0) local.mtu = request.ifr_mtu;
  if (ioctl(probe, SIOCGIFHWADDR, &request) == 0) {
    local.link = link_kind(request.ifr_hwaddr.sa_family);
  }
  ethtool_cmd settings{};
  settings.cmd = ETHTOOL_GSET;
  request.ifr_data = reinterpret_cast<char*>(&settings);
  if (ioctl(probe, SIOCETHTOOL, &request) == 0 && ethtool_cmd_speed(&settings) != UINT32_MAX) {
    local.bits_per_second = std::uint64_t{1'000'000} * ethtool_cmd_speed(&settings);
  }
  close_socket(probe);
}

}  // namespace

std::vector<LocalAddress> read_interfaces() {
  ifaddrs* first = nullptr;
  if (getifaddrs(&first) != 0) return {};
  const std::unique_ptr<ifaddrs, void (*)(ifaddrs*)> owner(first, freeifaddrs);
  std::vector<LocalAddress> found;
  for (const ifaddrs* entry = first; entry != nullptr; entry = entry->ifa_next) {
    const auto address = SocketAddress::from(entry->ifa_addr, sizeof(sockaddr_in6));
    if (!address || (entry->ifa_flags & IFF_UP) == 0) continue;
    describe_link(found.emplace_back(LocalAddress{*address, entry->ifa_name}));
    found.back().has_carrier = (entry->ifa_flags & IFF_RUNNING) != 0;
  }
  return found;
}

}  // namespace ndverbs::os
