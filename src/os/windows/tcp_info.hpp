// SIO_TCP_INFO and its TCP_INFO_v0. They came with Windows 10 1703, so the headers hide them from
// a build for every Windows 10.
#pragma once

#include "os/platform.hpp"

namespace ndverbs::os {

inline constexpr DWORD kGetTcpInfo = _WSAIORW(IOC_VENDOR, 39);

struct TcpInfo {
  static constexpr int kClosed = 0;

  int state;
  ULONG segment_size;
  ULONG64 age_ms;
  BOOLEAN has_time_stamps;
  ULONG round_trip_us;
  ULONG min_round_trip_us;
  ULONG bytes_in_flight;
  ULONG congestion_window;
  ULONG send_window;
  std::byte rest[48];
};
static_assert(sizeof(TcpInfo) == 88);

}  // namespace ndverbs::os
