// What rdma_set_option says of a connection's path, and NetworkDirect leaves to the driver.
#pragma once

#include "spi/nd.hpp"

namespace ndverbs::spi {

// Found by QueryInterface on a connector. Call it before Connect or Accept.
struct IPathOptions : IUnknown {
  static constexpr GUID kIid{
      0x8E47D2C5, 0x1B69, 0x4A3F, {0x9C, 0x70, 0x25, 0xEB, 0x41, 0xD8, 0x6A, 0x93}};

  // IP's type of service: the DSCP times four, plus the two ECN bits.
  virtual void SetTrafficClass(std::uint8_t traffic_class) noexcept = 0;
  // InfiniBand's local ACK timeout: 4.096 us times two to this power, from 1 to 31, or 0 for none.
  virtual void SetAckTimeout(std::uint8_t exponent) noexcept = 0;
};

}  // namespace ndverbs::spi
