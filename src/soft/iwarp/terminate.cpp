#include "soft/iwarp/terminate.hpp"

#include <algorithm>

namespace ndverbs::soft::iwarp {
namespace {

constexpr unsigned kCarriesLengthAndHeader = 0xc000;
constexpr unsigned kCarriesReadRequest = 0x2000;
// siw puts the header control flags here instead, in bits that are reserved.
constexpr unsigned kSiwHeaderFlags = 0x0700;

unsigned layer_and_type(Fault fault) { return static_cast<unsigned>(fault) >> 8U; }

Fault access_fault(Access access, Fault unknown_key, Fault out_of_bounds) {
  switch (access) {
    case Access::kGranted: return Fault::kNone;
    case Access::kUnknownKey: return unknown_key;
    case Access::kOutOfBounds: return out_of_bounds;
    case Access::kForbidden: break;
  }
  return Fault::kAccessForbidden;
}

}  // namespace

Fault read_fault(Access access) {
  return access_fault(access, Fault::kReadUnknownKey, Fault::kReadOutOfBounds);
}

Fault write_fault(Access access) {
  return access_fault(access, Fault::kTaggedUnknownKey, Fault::kTaggedOutOfBounds);
}

Fault receive_fault(HRESULT status) {
  if (status == spi::kDataOverrun) return Fault::kMessageTooLong;
  return status == spi::kNoMemory ? Fault::kNoReceive : Fault::kLocalFailure;
}

std::string_view describe(Fault fault) {
  switch (fault) {
    case Fault::kLocalFailure: return "a local request failed";
    case Fault::kDdpFailure: return "the adapter failed, or an FPDU was too short for it";
    case Fault::kReadUnknownKey:
    case Fault::kTaggedUnknownKey: return "a read or write named an unknown key";
    case Fault::kReadOutOfBounds:
    case Fault::kTaggedOutOfBounds: return "a read or write went outside its region";
    case Fault::kAccessForbidden: return "a read or write lacked the right to its region";
    case Fault::kBadRdmapVersion:
    case Fault::kTaggedVersion:
    case Fault::kUntaggedVersion: return "an FPDU had an unknown protocol version";
    case Fault::kUnexpectedOpcode: return "an FPDU had an unexpected opcode";
    case Fault::kStreamFailure: return "a read was malformed, or too many were in flight";
    case Fault::kCannotInvalidate: return "a Send with Invalidate could not be carried out";
    case Fault::kNoReceive: return "a message found no receive that could take it";
    case Fault::kBadQueue:
    case Fault::kBadMsn:
    case Fault::kBadOffset: return "an FPDU was out of sequence";
    case Fault::kMessageTooLong: return "a message was longer than its receive";
    case Fault::kBadCrc: return "an FPDU had a wrong CRC";
    case Fault::kBadFraming: return "an FPDU had an impossible length";
    case Fault::kNoMatchingRtr: return "the two sides have no RTR message in common";
    case Fault::kNone: break;
  }
  return "an unlisted error";
}

// The statuses are those of Mellanox's driver, against which programs were written.
HRESULT request_status(Fault fault) {
  if (fault == Fault::kNoReceive) return spi::kIoTimeout;
  const unsigned kind = layer_and_type(fault);
  const bool protection = kind == layer_and_type(Fault::kReadUnknownKey) ||
                          kind == layer_and_type(Fault::kTaggedUnknownKey);
  return protection ? spi::kAccessViolation : spi::kDataError;
}

std::uint32_t store_terminate(std::byte* to, Fault fault, ConstBytes terminated_header, bool crc) {
  const Header header{
      .opcode = Opcode::kTerminate,
      .payload = kTerminateControlBytes + static_cast<std::uint32_t>(terminated_header.size()),
      .stag_or_queue = kTerminateQueueNumber,
      .msn = 1};
  const unsigned flags =
      (terminated_header.empty() ? 0 : kCarriesLengthAndHeader) |
      (terminated_header.size() == kMaxTerminatedHeader ? kCarriesReadRequest : 0);
  header.store(to);
  std::byte* const payload = to + header.size();
  store_big(payload, static_cast<std::uint16_t>(fault));
  store_big(payload + 2, static_cast<std::uint16_t>(flags));
  // Every header is a multiple of four bytes, so there is no padding.
  std::ranges::copy(terminated_header, payload + kTerminateControlBytes);
  write_crc({to, header.fpdu_size()}, crc);
  return header.fpdu_size();
}

Fault load_terminate(const std::byte* payload) {
  const unsigned word = load_big<std::uint16_t>(payload);
  // siw swaps the layer and the error type. Its flags reveal that, and so does 0x21, which is no
  // valid pair. Other pairs are ambiguous: siw's invalid STag looks like Intel's kDdpFailure.
  const unsigned kind = word >> 8U;
  const bool exchanged =
      kind == 0x21 || (load_big<std::uint16_t>(payload + 2) & kSiwHeaderFlags) != 0;
  const unsigned meant = exchanged ? ((kind & 0xfU) << 4U) | (kind >> 4U) : kind;
  const auto fault = static_cast<Fault>((meant << 8U) | (word & 0xffU));
  return fault == Fault::kNone ? Fault::kStreamFailure : fault;
}

}  // namespace ndverbs::soft::iwarp
