// Why a stream ends, and the Terminate message that tells the peer (RFC 5040 section 4.8).
#pragma once

#include <cstdint>
#include <string_view>

#include "soft/iwarp/fpdu.hpp"
#include "soft/queues/key_table.hpp"

namespace ndverbs::soft::iwarp {

// The values are those on the wire: the layer, the error type and the code, in 4, 4 and 8 bits.
enum class Fault : std::uint16_t {
  kLocalFailure = 0x0000,
  kReadUnknownKey = 0x0100,
  kReadOutOfBounds = 0x0101,
  kAccessForbidden = 0x0102,
  kBadRdmapVersion = 0x0205,
  kUnexpectedOpcode = 0x0206,
  kStreamFailure = 0x0207,
  kCannotInvalidate = 0x0209,
  kDdpFailure = 0x1000,
  kTaggedUnknownKey = 0x1100,
  kTaggedOutOfBounds = 0x1101,
  kTaggedVersion = 0x1104,
  kBadQueue = 0x1201,
  kNoReceive = 0x1202,
  kBadMsn = 0x1203,
  kBadOffset = 0x1204,
  kMessageTooLong = 0x1205,
  kUntaggedVersion = 0x1206,
  kBadCrc = 0x2002,
  kBadFraming = 0x2003,
  kNoMatchingRtr = 0x2007,
  kNone = 0xffff,
};

Fault read_fault(Access access);
Fault write_fault(Access access);
// The fault to report for a receive that failed with `status`.
Fault receive_fault(HRESULT status);

std::string_view describe(Fault fault);
// How the oldest unfinished request ends when the peer reports `fault`.
HRESULT request_status(Fault fault);

inline constexpr std::uint32_t kTerminateControlBytes = 4;
inline constexpr std::uint32_t kMaxTerminatedHeader = kUntaggedHeaderBytes + kReadRequestBytes;
inline constexpr std::uint32_t kLongestTerminate =
    kUntaggedHeaderBytes + kTerminateControlBytes + kMaxTerminatedHeader + kCrcBytes;

// Writes a whole Terminate FPDU and returns its size. `terminated_header` is empty, or the header
// of the FPDU at fault, followed by its payload if that is a Read Request.
std::uint32_t store_terminate(std::byte* to, Fault fault, ConstBytes terminated_header, bool crc);
Fault load_terminate(const std::byte* payload);

}  // namespace ndverbs::soft::iwarp
