#include "os/interfaces.hpp"
#include "os/windows/text.hpp"

#include <iphlpapi.h>

#include <algorithm>

namespace ndverbs::os {
namespace {

LinkKind link_kind(IFTYPE type) {
  constexpr IFTYPE kInfiniBandType = 199;  // IANA's ifType.
  switch (type) {
    case IF_TYPE_SOFTWARE_LOOPBACK: return LinkKind::kLoopback;
    case IF_TYPE_ETHERNET_CSMACD: return LinkKind::kEthernet;
    case kInfiniBandType: return LinkKind::kInfiniBand;
    default: return LinkKind::kOther;
  }
}

// An address is of no use until the system has found that no other host has it.
bool can_be_bound(const IP_ADAPTER_UNICAST_ADDRESS& entry) {
  return entry.DadState == IpDadStatePreferred || entry.DadState == IpDadStateDeprecated;
}

}  // namespace

std::vector<LocalAddress> read_interfaces() {
  constexpr ULONG kSkipDnsInfo = 0x800;  // GAA_FLAG_SKIP_DNS_INFO, which MinGW's headers lack.
  constexpr ULONG kSkip =
      GAA_FLAG_SKIP_ANYCAST | GAA_FLAG_SKIP_MULTICAST | GAA_FLAG_SKIP_DNS_SERVER | kSkipDnsInfo;
  // Windows gives loopback an MTU of 2^32 - 1, so MTUs are capped at that of Linux's loopback.
  constexpr ULONG kLargestMtu = 65536;
  std::vector<IP_ADAPTER_ADDRESSES> buffer;
  ULONG size = 16384;
  ULONG result = ERROR_BUFFER_OVERFLOW;
  while (result == ERROR_BUFFER_OVERFLOW) {
    buffer.resize(size / sizeof(IP_ADAPTER_ADDRESSES) + 1);
    result = GetAdaptersAddresses(AF_UNSPEC, kSkip, nullptr, buffer.data(), &size);
  }
  if (result != NO_ERROR) return {};

  std::vector<LocalAddress> found;
  for (const auto* link = buffer.data(); link != nullptr; link = link->Next) {
    if (link->OperStatus == IfOperStatusDown || link->OperStatus == IfOperStatusNotPresent)
      continue;
    const std::uint64_t speed = link->TransmitLinkSpeed == UINT64_MAX ? 0 : link->TransmitLinkSpeed;
    for (const auto* entry = link->FirstUnicastAddress; entry != nullptr; entry = entry->Next) {
      const auto address =
          SocketAddress::from(entry->Address.lpSockaddr, entry->Address.iSockaddrLength);
      if (!address || !can_be_bound(*entry)) continue;
      found.push_back({*address, to_utf8(link->FriendlyName), link_kind(link->IfType),
                       std::min(link->Mtu, kLargestMtu), speed,
                       link->OperStatus == IfOperStatusUp});
    }
  }
  return found;
}

}  // namespace ndverbs::os
