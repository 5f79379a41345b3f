#include "os/neighbour.hpp"

#include <iphlpapi.h>

#include <algorithm>
#include <cstring>

namespace ndverbs::os {
namespace {

bool is_unresolved(const MIB_IPNET_ROW2& entry) noexcept {
  if (entry.State == NlnsUnreachable || entry.State == NlnsIncomplete) return true;
  // Wine calls such an entry stale, and gives it a link address of zeros.
  const std::span link_address(entry.PhysicalAddress, entry.PhysicalAddressLength);
  return entry.State == NlnsStale && !link_address.empty() &&
         std::ranges::all_of(link_address, [](UCHAR byte) { return byte == 0; });
}

}  // namespace

Neighbour neighbour_state(const SocketAddress& local, const SocketAddress& host) noexcept {
  SOCKADDR_INET destination{};
  std::memcpy(&destination, host.get(), host.size());
  MIB_IPFORWARD_ROW2 route{};
  SOCKADDR_INET source{};
  SOCKADDR_INET wanted_source{};
  std::memcpy(&wanted_source, local.get(), local.size());
  if (GetBestRoute2(nullptr, 0, local.is_wildcard() ? nullptr : &wanted_source, &destination, 0,
                    &route, &source) == NO_ERROR) {
    const auto router = SocketAddress::from(&route.NextHop, sizeof route.NextHop);
    if (router && !router->is_wildcard()) return Neighbour::kElsewhere;
  } else {
    route.InterfaceIndex = 0;  // Wine lacks the call, so any link will have to do.
  }
  MIB_IPNET_TABLE2* table = nullptr;
  if (GetIpNetTable2(destination.si_family, &table) != NO_ERROR) {
    return Neighbour::kElsewhere;
  }
  Neighbour found = Neighbour::kUnlisted;
  for (const MIB_IPNET_ROW2& entry : std::span(&table->Table[0], table->NumEntries)) {
    const auto address = SocketAddress::from(&entry.Address, sizeof entry.Address);
    if (!address || !address->same_host(host)) continue;
    if (route.InterfaceIndex != 0 && entry.InterfaceIndex != route.InterfaceIndex) continue;
    found = std::max(found, is_unresolved(entry) ? Neighbour::kUnresolved : Neighbour::kResolved);
  }
  FreeMibTable(table);
  return found;
}

}  // namespace ndverbs::os
