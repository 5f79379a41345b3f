// The connection manager's messages, to and from management datagrams.
#pragma once

#include <array>
#include <optional>

#include "soft/roce/cm/connection_manager.hpp"

namespace ndverbs::soft::roce::cm {

// The datagram's attribute id.
enum class Kind : std::uint16_t {
  kReq = 0x10,
  kMra,
  kRej,
  kRep,
  kRtu,
  kDreq,
  kDrep,
  kSidrReq,  // Asks for a datagram service, of which we have none.
  kSidrRep,
};

// What a rejection or a please-wait answers.
enum class Subject : std::uint8_t { kReq, kRep, kOther };

enum class Reason : std::uint16_t {
  kNone = 0,
  kTimeout = 4,
  kUnknownConnection = 6,
  kUnknownService = 8,
  kBadTransport = 9,
  kBadMtu = 26,
  kConsumer = 28,
};

struct Message {
  Kind kind;
  std::uint64_t transaction = 0;
  std::uint32_t sender_id = 0;
  std::uint32_t receiver_id = 0;  // Zero until the sender has learnt it.
  // Names the sender's adapter, in a request, a reply and a rejection for kTimeout.
  std::uint64_t guid = 0;
  // In a disconnect, only `qpn`, which is the receiver's. In a rejection, only private data.
  CmParams params{};
  Subject subject = Subject::kOther;
  // In a rejection; and in a decoded request, why it cannot be served.
  Reason reason = Reason::kNone;
  std::uint8_t wait_exponent = 0;  // Of a please-wait: 4.096 us times two to this power.
  std::uint16_t source_port = 0;   // Of a decoded request.
  std::uint16_t service_port = 0;
};

using Datagram = std::array<std::byte, kMadBytes>;

// The sender of a request is `path.local`. Private data is cut to the message's room.
Datagram encode(const Message& message, ConstBytes private_data, const Path& path) noexcept;

// Empty unless it is one that we expect. `family` is that of the packet. Throws std::bad_alloc.
std::optional<Message> decode(Mad mad, int family);

}  // namespace ndverbs::soft::roce::cm
