// The layout of an FPDU: MPA's length field, the DDP and RDMAP header, payload, padding and CRC
// (RFC 5044, RFC 5041, RFC 5040).
#pragma once

#include <cstddef>
#include <cstdint>

#include "soft/wire/crc.hpp"

namespace ndverbs::soft::iwarp {

// Header sizes include the length field.
inline constexpr std::uint32_t kLengthFieldBytes = 2;
inline constexpr std::uint32_t kTaggedHeaderBytes = 16;
inline constexpr std::uint32_t kUntaggedHeaderBytes = 20;
inline constexpr std::uint32_t kReadRequestBytes = 28;
inline constexpr std::uint32_t kCrcBytes = 4;
inline constexpr std::uint32_t kLongestTrailer = 3 + kCrcBytes;

// Limits on the size of the FPDUs that we send. Any size is accepted from the peer.
inline constexpr std::uint32_t kMinFpduLimit = 128;
inline constexpr std::uint32_t kMaxFpduLimit = 64768;

enum class Opcode : std::uint8_t {
  kWrite = 0,
  kReadRequest = 1,
  kReadResponse = 2,
  kSend = 3,
  kSendInvalidate = 4,
  kSendSolicited = 5,
  kSendSolicitedInvalidate = 6,
  kTerminate = 7,
  // RFC 7306's opcodes are unsupported. They are listed so that the log can name them.
  kImmediate = 8,
  kImmediateSolicited = 9,
  kAtomicRequest = 10,
  kAtomicResponse = 11,
};

inline constexpr std::uint32_t kSendQueueNumber = 0;
inline constexpr std::uint32_t kReadQueueNumber = 1;
inline constexpr std::uint32_t kTerminateQueueNumber = 2;

// The STag for the sink of our Reads, and for the target of the zero-length RTR messages. Responses
// come in order, so the sink needs no real key, and a Read may have many buffers.
inline constexpr std::uint32_t kPlaceholderStag = 1;

// The control word that follows the length.
inline constexpr std::size_t kControlAt = 2;
inline constexpr unsigned kTaggedBit = 0x8000;
inline constexpr unsigned kLastBit = 0x4000;
inline constexpr unsigned kDdpVersionMask = 0x0300;
inline constexpr unsigned kDdpVersion = 0x0100;
inline constexpr unsigned kRdmapVersionMask = 0x00c0;
inline constexpr unsigned kRdmapVersion = 0x0040;
inline constexpr unsigned kOpcodeMask = 0x000f;

constexpr bool is_tagged(Opcode opcode) {
  return opcode == Opcode::kWrite || opcode == Opcode::kReadResponse;
}

constexpr std::uint32_t header_bytes(bool tagged) {
  return tagged ? kTaggedHeaderBytes : kUntaggedHeaderBytes;
}

constexpr std::uint32_t trailer_bytes(std::uint32_t payload) {
  return padding_after(payload) + kCrcBytes;
}

// Fills in the CRC field of an FPDU that is contiguous in memory.
inline void write_crc(Bytes fpdu, bool crc) {
  const ConstBytes covered = fpdu.first(fpdu.size() - kCrcBytes);
  store_little32(&fpdu[covered.size()], crc ? ~crc32c().extend(kCrcSeed, covered) : 0);
}

// An FPDU's length field, and its DDP and RDMAP header.
struct Header {
  Opcode opcode = Opcode::kSend;
  bool last = true;
  std::uint32_t payload = 0;
  std::uint32_t stag_or_queue = 0;  // The STag if tagged, otherwise the queue number (QN).
  std::uint32_t msn = 0;            // The MSN, in untagged FPDUs only.
  std::uint64_t offset = 0;         // The tagged offset (TO), or else the message offset (MO).

  [[nodiscard]] std::uint32_t size() const { return header_bytes(is_tagged(opcode)); }
  [[nodiscard]] std::uint32_t fpdu_size() const {
    return size() + payload + trailer_bytes(payload);
  }

  void store(std::byte* to) const {
    const bool tagged = is_tagged(opcode);
    store_big(to, static_cast<std::uint16_t>(size() - kLengthFieldBytes + payload));
    store_big(to + kControlAt, static_cast<std::uint16_t>(
                                   (tagged ? kTaggedBit : 0) | (last ? kLastBit : 0) | kDdpVersion |
                                   kRdmapVersion | static_cast<unsigned>(opcode)));
    if (tagged) {
      store_big(to + 4, stag_or_queue);
      store_big(to + 8, offset);
    } else {
      store_big(to + 4, std::uint32_t{0});
      store_big(to + 8, stag_or_queue);
      store_big(to + 12, msn);
      store_big(to + 16, static_cast<std::uint32_t>(offset));
    }
  }

  // The caller has checked the length field, and that the tagged bit suits the opcode.
  static Header load(const std::byte* from) {
    const unsigned control = load_big<std::uint16_t>(from + kControlAt);
    Header header{.opcode = static_cast<Opcode>(control & kOpcodeMask),
                  .last = (control & kLastBit) != 0};
    header.payload = load_big<std::uint16_t>(from) + kLengthFieldBytes - header.size();
    if (is_tagged(header.opcode)) {
      header.stag_or_queue = load_big<std::uint32_t>(from + 4);
      header.offset = load_big<std::uint64_t>(from + 8);
    } else {
      header.stag_or_queue = load_big<std::uint32_t>(from + 8);
      header.msn = load_big<std::uint32_t>(from + 12);
      header.offset = load_big<std::uint32_t>(from + 16);
    }
    return header;
  }
};

// The payload of a Read Request.
struct ReadRequest {
  std::uint32_t sink_stag = kPlaceholderStag;
  std::uint64_t sink_address = 0;
  std::uint32_t length = 0;
  std::uint32_t source_stag = kPlaceholderStag;
  std::uint64_t source_address = 0;

  void store(std::byte* to) const {
    store_big(to, sink_stag);
    store_big(to + 4, sink_address);
    store_big(to + 12, length);
    store_big(to + 16, source_stag);
    store_big(to + 20, source_address);
  }

  static ReadRequest load(const std::byte* from) {
    return {load_big<std::uint32_t>(from), load_big<std::uint64_t>(from + 4),
            load_big<std::uint32_t>(from + 12), load_big<std::uint32_t>(from + 16),
            load_big<std::uint64_t>(from + 20)};
  }
};

}  // namespace ndverbs::soft::iwarp
