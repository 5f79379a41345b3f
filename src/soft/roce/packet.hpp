// The InfiniBand transport headers inside a RoCEv2 datagram.
#pragma once

#include <cstdint>
#include <optional>

#include "soft/wire/bytes.hpp"
#include "spi/verbs_queue_pair.hpp"

namespace ndverbs::soft::roce {

inline constexpr std::uint16_t kUdpPort = 4791;
inline constexpr std::uint32_t kBthBytes = 12;
// The BTH and an AtomicETH.
inline constexpr std::uint32_t kLongestHeader = kBthBytes + 28;
inline constexpr std::uint32_t kIcrcBytes = 4;
inline constexpr std::uint32_t kLargestMtu = 4096;
inline constexpr std::uint32_t kGsiQpn = 1;

// PSNs have 24 bits on the wire. Here they have 64, so that they never wrap.
using Psn = std::uint64_t;
inline constexpr std::uint32_t kPsnMask = 0xffffff;
// Added to a starting PSN, so that those just before it are not negative.
inline constexpr Psn kPsnOrigin = Psn{kPsnMask} + 1;

// The PSN nearest to `nearby` whose low 24 bits are `wire`.
constexpr Psn widen(Psn wire, Psn nearby) {
  constexpr Psn kHalf = kPsnOrigin / 2;
  return nearby + ((wire - nearby + kHalf) & kPsnMask) - kHalf;
}

constexpr std::uint32_t packets_for(std::uint32_t bytes, std::uint32_t mtu) {
  return bytes <= mtu ? 1 : (bytes - 1) / mtu + 1;
}

enum class Operation : std::uint8_t {
  kSend,
  kWrite,
  kReadRequest,
  kReadResponse,
  kAcknowledge,
  kCompareSwap,
  kFetchAdd,
  kAtomicAcknowledge,
  kUnsupportedRequest,  // Such as a Send with Invalidate.
  kMad,
  kCnp,
};

constexpr bool is_atomic(Operation operation) {
  return operation == Operation::kCompareSwap || operation == Operation::kFetchAdd;
}

// Only its own response acknowledges such a request.
constexpr bool awaits_response(Operation operation) {
  return operation == Operation::kReadRequest || is_atomic(operation);
}

constexpr bool is_request(Operation operation) {
  return operation == Operation::kSend || operation == Operation::kWrite ||
         awaits_response(operation) || operation == Operation::kUnsupportedRequest;
}

// A CNP's BTH is followed by this many zero bytes.
inline constexpr std::uint32_t kCnpReservedBytes = 16;

// The AETH's syndrome: a kind (ACK, RNR NAK or NAK), and five bits that depend on the kind.
inline constexpr std::uint8_t kSyndromeKindMask = 0x60;
inline constexpr std::uint8_t kSyndromeValueMask = 0x1f;
inline constexpr std::uint8_t kAck = 0x1f;  // An ACK with no credit count.
inline constexpr std::uint8_t kRnrNak = 0x20;
inline constexpr std::uint8_t kSequenceError = 0x60;
inline constexpr std::uint8_t kInvalidRequest = 0x61;
inline constexpr std::uint8_t kAccessError = 0x62;
inline constexpr std::uint8_t kOperationalError = 0x63;

// The BTH and its extensions: the RETH (`address`, `key`, `length`), the AETH (`syndrome`, `msn`),
// the AtomicETH (`address`, `key`, `value`, `compare`), the AtomicAckETH (`value`), the DETH
// (`key`, `source_qpn`) and immediate data. Each is on the wire only if the opcode calls for it.
struct TransportHeaders {
  Operation operation = Operation::kSend;
  bool first = true;
  bool last = true;
  bool has_immediate = false;
  bool solicited = false;
  bool ack_request = false;
  std::uint8_t syndrome = kAck;
  spi::Service service = spi::Service::kRc;
  std::uint32_t qpn = 0;
  Psn psn = 0;
  std::uint64_t address = 0;
  std::uint32_t key = 0;
  std::uint32_t length = 0;
  std::uint32_t msn = 0;
  std::uint32_t immediate = 0;
  std::uint32_t source_qpn = 0;
  std::uint64_t value = 0;  // To swap in or to add; in a response, the old one.
  std::uint64_t compare = 0;

  std::uint32_t size() const;
  // Returns the size of the headers.
  std::uint32_t store(std::byte* to, std::uint32_t payload) const;
  bool operator==(const TransportHeaders&) const = default;
};

struct Packet {
  TransportHeaders header;
  ConstBytes payload;
  bool congestion_experienced = false;  // A switch has put ECN's mark in its IP header.
};

// `datagram` still has its ICRC. Empty if it is short, or is of no kind that we know.
std::optional<Packet> parse_packet(ConstBytes datagram);

}  // namespace ndverbs::soft::roce
