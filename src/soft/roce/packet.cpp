#include "soft/roce/packet.hpp"

namespace ndverbs::soft::roce {
namespace {

constexpr std::uint8_t kFirstWriteOpcode = 6;
constexpr std::uint8_t kReadRequestOpcode = 12;
constexpr std::uint8_t kFirstResponseOpcode = 13;
constexpr std::uint8_t kAcknowledgeOpcode = 17;
constexpr std::uint8_t kAtomicAcknowledgeOpcode = 18;
constexpr std::uint8_t kCompareSwapOpcode = 19;
constexpr std::uint8_t kFetchAddOpcode = 20;
constexpr std::uint8_t kReliableOpcodes = 32;
// The other services use RC's opcodes for Sends and Writes, with these added.
constexpr std::uint8_t kUcOpcodes = 0x20;
constexpr std::uint8_t kUdOpcodes = 0x60;
constexpr std::uint8_t kDatagramOpcode = kUdOpcodes + 4;
constexpr std::uint8_t kCnpOpcode = 0x81;

constexpr unsigned kSolicitedBit = 0x80;
constexpr unsigned kPaddingShift = 4;
constexpr unsigned kVersionMask = 0x0f;
constexpr std::uint32_t kBecnBit = 0x40000000;
constexpr std::uint32_t kAckRequestBit = 0x80000000;
constexpr std::uint16_t kDefaultPartition = 0xffff;
constexpr std::uint16_t kFullMemberBit = 0x8000;
constexpr std::uint32_t kGsiQkey = 0x80010000;

// The BTH opcodes of an operation go First, Middle, Last, Only. Sends and Writes have two `forms`
// of Last and Only: without and with immediate data.
unsigned place_in_run(const TransportHeaders& header, unsigned forms) {
  if (!header.last) return header.first ? 0 : 1;
  return 2 + (header.first ? forms : 0) + (header.has_immediate ? 1 : 0);
}

TransportHeaders header_in_run(Operation operation, unsigned place, unsigned forms) {
  return {.operation = operation,
          .first = place == 0 || place >= 2 + forms,
          .last = place >= 2,
          .has_immediate = place >= 2 && (place - 2) % forms == 1};
}

unsigned opcode_of(const TransportHeaders& header) {
  unsigned service = header.service == spi::Service::kUc ? kUcOpcodes : 0;
  if (header.service == spi::Service::kUd) service = kUdOpcodes;
  switch (header.operation) {
    case Operation::kSend: return service + place_in_run(header, 2);
    case Operation::kWrite: return service + kFirstWriteOpcode + place_in_run(header, 2);
    case Operation::kReadRequest: return kReadRequestOpcode;
    case Operation::kReadResponse: return kFirstResponseOpcode + place_in_run(header, 1);
    case Operation::kAcknowledge: return kAcknowledgeOpcode;
    case Operation::kCompareSwap: return kCompareSwapOpcode;
    case Operation::kFetchAdd: return kFetchAddOpcode;
    case Operation::kAtomicAcknowledge: return kAtomicAcknowledgeOpcode;
    case Operation::kUnsupportedRequest: return kReliableOpcodes - 1;
    case Operation::kMad: return kDatagramOpcode;
    case Operation::kCnp: break;
  }
  return kCnpOpcode;
}

TransportHeaders send_or_write(spi::Service service, unsigned opcode) {
  TransportHeaders header = opcode < kFirstWriteOpcode
                                ? header_in_run(Operation::kSend, opcode, 2)
                                : header_in_run(Operation::kWrite, opcode - kFirstWriteOpcode, 2);
  header.service = service;
  return header;
}

std::optional<TransportHeaders> header_for(unsigned opcode, std::uint32_t qpn) {
  using enum Operation;
  if (opcode < kReadRequestOpcode) return send_or_write(spi::Service::kRc, opcode);
  if (opcode == kReadRequestOpcode) return TransportHeaders{kReadRequest};
  if (opcode < kAcknowledgeOpcode) {
    return header_in_run(kReadResponse, opcode - kFirstResponseOpcode, 1);
  }
  if (opcode == kAcknowledgeOpcode) return TransportHeaders{kAcknowledge};
  if (opcode == kAtomicAcknowledgeOpcode) return TransportHeaders{kAtomicAcknowledge};
  if (opcode == kCompareSwapOpcode) return TransportHeaders{kCompareSwap};
  if (opcode == kFetchAddOpcode) return TransportHeaders{kFetchAdd};
  if (opcode < kReliableOpcodes) return TransportHeaders{kUnsupportedRequest};
  if (opcode < kUcOpcodes + kReadRequestOpcode)
    return send_or_write(spi::Service::kUc, opcode - kUcOpcodes);
  if (opcode == kDatagramOpcode && qpn == kGsiQpn) return TransportHeaders{kMad};
  if (opcode == kDatagramOpcode || opcode == kDatagramOpcode + 1)
    return send_or_write(spi::Service::kUd, opcode - kUdOpcodes);
  if (opcode == kCnpOpcode) return TransportHeaders{kCnp};
  return std::nullopt;
}

bool has_reth(const TransportHeaders& header) {
  return header.operation == Operation::kReadRequest ||
         (header.operation == Operation::kWrite && header.first);
}

bool has_aeth(const TransportHeaders& header) {
  return header.operation == Operation::kAcknowledge ||
         header.operation == Operation::kAtomicAcknowledge ||
         (header.operation == Operation::kReadResponse && (header.first || header.last));
}

bool has_deth(const TransportHeaders& header) {
  return header.operation == Operation::kMad || header.service == spi::Service::kUd;
}

}  // namespace

// Immediate data is always the last four bytes.
std::uint32_t TransportHeaders::size() const {
  if (is_atomic(operation)) return kLongestHeader;
  return kBthBytes + (has_reth(*this) ? 16 : 0) + (has_aeth(*this) ? 4 : 0) +
         (has_deth(*this) || operation == Operation::kAtomicAcknowledge ? 8 : 0) +
         (has_immediate ? 4 : 0);
}

std::uint32_t TransportHeaders::store(std::byte* to, std::uint32_t payload) const {
  to[0] = static_cast<std::byte>(opcode_of(*this));
  to[1] = static_cast<std::byte>((solicited ? kSolicitedBit : 0) |
                                 (padding_after(payload) << kPaddingShift));
  store_big(to + 2, kDefaultPartition);
  store_big(to + 4, (operation == Operation::kCnp ? kBecnBit : 0) | qpn);
  store_big(to + 8,
            (ack_request ? kAckRequestBit : 0) | static_cast<std::uint32_t>(psn & kPsnMask));
  std::byte* const extension = to + kBthBytes;
  if (has_reth(*this)) {
    store_big(extension, address);
    store_big(extension + 8, key);
    store_big(extension + 12, length);
  } else if (has_aeth(*this)) {
    store_big(extension, (std::uint32_t{syndrome} << 24U) | (msn & kPsnMask));
    if (operation == Operation::kAtomicAcknowledge) store_big(extension + 4, value);
  } else if (is_atomic(operation)) {
    store_big(extension, address);
    store_big(extension + 8, key);
    store_big(extension + 12, value);
    store_big(extension + 20, compare);
  } else if (has_deth(*this)) {
    const bool is_mad = operation == Operation::kMad;
    store_big(extension, is_mad ? kGsiQkey : key);
    store_big(extension + 4, is_mad ? kGsiQpn : source_qpn);
  }
  const std::uint32_t size = this->size();
  if (has_immediate) store_big(to + size - 4, immediate);
  return size;
}

std::optional<Packet> parse_packet(ConstBytes datagram) {
  if (datagram.size() < kBthBytes + kIcrcBytes || datagram.size() % 4 != 0 ||
      datagram.size() > kLongestHeader + kLargestMtu + kIcrcBytes) {
    return std::nullopt;
  }
  const std::byte* const from = datagram.data();
  const auto flags = std::to_integer<unsigned>(from[1]);
  const std::uint32_t qpn = load_big<std::uint32_t>(from + 4) & kPsnMask;
  std::optional<TransportHeaders> header = header_for(std::to_integer<unsigned>(from[0]), qpn);
  if (!header || (flags & kVersionMask) != 0 ||
      (load_big<std::uint16_t>(from + 2) | kFullMemberBit) != kDefaultPartition) {
    return std::nullopt;
  }
  const std::uint32_t size = header->size();
  const std::uint32_t overhead = size + ((flags >> kPaddingShift) & 3U) + kIcrcBytes;
  if (datagram.size() < overhead) return std::nullopt;

  header->solicited = (flags & kSolicitedBit) != 0;
  header->qpn = qpn;
  header->ack_request = (load_big<std::uint32_t>(from + 8) & kAckRequestBit) != 0;
  header->psn = load_big<std::uint32_t>(from + 8) & kPsnMask;
  const std::byte* const extension = from + kBthBytes;
  if (has_reth(*header)) {
    header->address = load_big<std::uint64_t>(extension);
    header->key = load_big<std::uint32_t>(extension + 8);
    header->length = load_big<std::uint32_t>(extension + 12);
  } else if (has_aeth(*header)) {
    header->syndrome = std::to_integer<std::uint8_t>(extension[0]);
    header->msn = load_big<std::uint32_t>(extension) & kPsnMask;
    if (header->operation == Operation::kAtomicAcknowledge)
      header->value = load_big<std::uint64_t>(extension + 4);
  } else if (is_atomic(header->operation)) {
    header->address = load_big<std::uint64_t>(extension);
    header->key = load_big<std::uint32_t>(extension + 8);
    header->value = load_big<std::uint64_t>(extension + 12);
    header->compare = load_big<std::uint64_t>(extension + 20);
  } else if (header->service == spi::Service::kUd) {
    header->key = load_big<std::uint32_t>(extension);
    header->source_qpn = load_big<std::uint32_t>(extension + 4) & kPsnMask;
  } else if (header->operation == Operation::kMad &&
             load_big<std::uint32_t>(extension) != kGsiQkey) {
    return std::nullopt;
  }
  if (header->has_immediate) header->immediate = load_big<std::uint32_t>(from + size - 4);
  return Packet{*header, datagram.subspan(size, datagram.size() - overhead)};
}

}  // namespace ndverbs::soft::roce
