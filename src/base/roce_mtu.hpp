#pragma once

#include <cstdint>

namespace ndverbs::base {

// The largest RoCE MTU, in bytes, that a link carries. A link whose MTU is unknown (zero) counts as
// plain Ethernet. We leave the same room for headers as Linux, so that both ends of a link agree.
constexpr std::uint32_t roce_mtu_within(std::uint32_t link_mtu) {
  constexpr std::uint32_t kHeaders = 96;  // IPv6, UDP, BTH, XRCETH, AtomicETH and ICRC.
  if (link_mtu == 0) link_mtu = 1500;
  std::uint32_t mtu = 4096;
  while (mtu > 256 && mtu + kHeaders > link_mtu) mtu /= 2;
  return mtu;
}

}  // namespace ndverbs::base
