// The connection manager's messages, to and from management datagrams.
#pragma once

#include <array>
#include <optional>

#include "soft/roce/cm/connection_manager.hpp"
#include "spi/verbs_queue_pair.hpp"

namespace ndverbs::soft::roce::cm {

// The MAD's attribute id: REQ, MRA, REJ, REP, RTU, DREQ, DREP, SIDR_REQ or SIDR_REP.
enum class Kind : std::uint16_t {
  kReq = 0x10,
  kMra,
  kRej,
  kRep,
  kRtu,
  kDreq,
  kDrep,
  kSidrReq,
  kSidrRep,
};

// The message that a REJ or an MRA answers.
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
  // Names the sender's adapter, in a REQ, a REP and a REJ for kTimeout.
  std::uint64_t guid = 0;
  // A DREQ uses only `qpn`, which is the receiver's. A REJ uses only the private data.
  CmParams params{};
  Subject subject = Subject::kOther;
  // The reason in a REJ. In a decoded REQ, why it cannot be served.
  Reason reason = Reason::kNone;
  std::uint8_t service_timeout = 0;  // An MRA's service timeout: 4.096 us times two to this power.
  std::uint16_t source_port = 0;     // The two ports are set in a decoded REQ or SIDR_REQ.
  std::uint16_t service_port = 0;
  // These two, `service_port` and `params.qpn` make a SIDR_REP.
  std::uint8_t sidr_status = spi::SidrReply::kNoListener;
  std::uint32_t qkey = 0;
};

using Datagram = std::array<std::byte, kMadBytes>;

// The sender of a REQ is `path.local`. Private data is cut to the message's room.
Datagram encode(const Message& message, ConstBytes private_data, const Path& path) noexcept;

bool is_sidr(Mad mad) noexcept;

// Empty unless the MAD is a CM message that we expect. `family` is that of the packet. Throws
// std::bad_alloc.
std::optional<Message> decode(Mad mad, int family);

}  // namespace ndverbs::soft::roce::cm
