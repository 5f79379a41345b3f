// Winsock's options that MinGW's headers lack.
#pragma once

#include "os/windows/imports.hpp"

namespace ndverbs::os {

inline constexpr int kTcpMaxSegment = 4;         // TCP_MAXSEG
inline constexpr int kTcpMaxRetransmitTime = 5;  // TCP_MAXRT, in seconds
inline constexpr int kTcpKeepCount = 16;         // TCP_KEEPCNT
inline constexpr int kUdpCoalescedSize = 3;      // UDP_RECV_MAX_COALESCED_SIZE

// SOMAXCONN_HINT
constexpr int backlog_hint(int connections) { return -connections; }

// TCP_INITIAL_RTO_PARAMETERS
struct InitialRto {
  static constexpr USHORT kSystemRoundTrip = 0xFFFF;
  static constexpr UCHAR kNoRetransmissions = 0xFE;

  USHORT round_trip_ms;
  UCHAR syn_retransmissions;
};

// Unlike GetVersionEx, this tells the truth to a program that has no manifest.
inline DWORD windows_build() noexcept {
  OSVERSIONINFOW version{.dwOSVersionInfoSize = sizeof version};
  export_of<LONG WINAPI(OSVERSIONINFOW*)>(GetModuleHandleW(L"ntdll.dll"),
                                          "RtlGetVersion")(&version);
  return version.dwBuildNumber;
}

}  // namespace ndverbs::os
