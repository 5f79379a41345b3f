#include "soft/iwarp/mpa.hpp"

#include <algorithm>
#include <string_view>

#include "soft/limits.hpp"

namespace ndverbs::soft::iwarp {
namespace {

constexpr std::size_t kFlagsAt = 16;
constexpr std::size_t kLengthAt = 18;
constexpr std::size_t kFixedBytes = 20;
constexpr std::size_t kEnhancedBytes = 4;
constexpr std::size_t kLongestPrivateData = 512;

constexpr unsigned kMarkersBit = 0x8000;
constexpr unsigned kCrcBit = 0x4000;
constexpr unsigned kRejectedBit = 0x2000;
constexpr unsigned kEnhancedBit = 0x1000;
constexpr unsigned kRevisionMask = 0x00ff;
constexpr unsigned kPeerToPeerBit = 0x8000;
constexpr unsigned kRtrWriteBit = 0x8000;
constexpr unsigned kRtrReadBit = 0x4000;
constexpr unsigned kIrdOrdMask = 0x3fff;

ConstBytes mpa_key(Role sender) {
  const std::string_view key = sender == Role::kInitiator ? "MPA ID Req Frame" : "MPA ID Rep Frame";
  return std::as_bytes(std::span(key));
}

unsigned bit_if(bool condition, unsigned bit) { return condition ? bit : 0; }

bool says_enhanced(unsigned flags) {
  return (flags & kRevisionMask) == 2 && (flags & kEnhancedBit) != 0;
}

std::uint16_t depth(std::uint32_t reads) {
  return static_cast<std::uint16_t>(std::min(reads, kMaxReadsInFlight));
}

// Intel's driver checks the IRD and ORD words even of a rejection, before it reads the private
// data.
MpaFrame answer_in_kind(const MpaFrame& request) {
  MpaFrame reply;
  reply.revision = request.revision;
  reply.enhanced = request.enhanced;
  reply.peer_to_peer = request.peer_to_peer;
  reply.rtr_read = request.peer_to_peer && request.rtr_read;
  reply.rtr_write = request.peer_to_peer && !request.rtr_read;
  reply.ird = 1;
  return reply;
}

}  // namespace

std::vector<std::byte> encode(const MpaFrame& frame, Role sender) {
  const std::size_t data_at = kFixedBytes + (frame.enhanced ? kEnhancedBytes : 0);
  std::vector<std::byte> bytes(data_at + frame.private_data.size());
  const auto put = [&bytes](std::size_t at, std::size_t word) {
    store_big(&bytes[at], static_cast<std::uint16_t>(word));
  };
  std::ranges::copy(mpa_key(sender), bytes.begin());
  put(kFlagsAt, bit_if(frame.markers, kMarkersBit) | bit_if(frame.crc, kCrcBit) |
                    bit_if(frame.rejected, kRejectedBit) | bit_if(frame.enhanced, kEnhancedBit) |
                    frame.revision);
  put(kLengthAt, bytes.size() - kFixedBytes);
  if (frame.enhanced) {
    put(kFixedBytes, bit_if(frame.peer_to_peer, kPeerToPeerBit) | frame.ird);
    put(kFixedBytes + 2,
        bit_if(frame.rtr_write, kRtrWriteBit) | bit_if(frame.rtr_read, kRtrReadBit) | frame.ord);
  }
  std::ranges::copy(frame.private_data, Bytes(bytes).subspan(data_at).begin());
  return bytes;
}

MpaReader::MpaReader(Role sender) : sender_(sender), bytes_(kFixedBytes) {}

MpaReader::Progress MpaReader::advance(std::size_t count) {
  filled_ += count;
  const std::size_t key_bytes = std::min(filled_, kFlagsAt);
  if (!std::ranges::equal(mpa_key(sender_).first(key_bytes), Bytes(bytes_).first(key_bytes))) {
    return Progress::kMalformed;
  }
  if (filled_ == kFixedBytes) {
    const unsigned flags = load_big<std::uint16_t>(&bytes_[kFlagsAt]);
    const std::size_t length = load_big<std::uint16_t>(&bytes_[kLengthAt]);
    // Some peers leave the IRD and ORD words out of a rejection while its flags still claim them.
    const bool lacks_words =
        says_enhanced(flags) && length < kEnhancedBytes && (flags & kRejectedBit) == 0;
    if ((flags & kRevisionMask) > 2 || length > kLongestPrivateData || lacks_words) {
      return Progress::kMalformed;
    }
    bytes_.resize(kFixedBytes + length);
  }
  return filled_ == bytes_.size() ? Progress::kComplete : Progress::kIncomplete;
}

MpaFrame MpaReader::frame() const {
  const unsigned flags = load_big<std::uint16_t>(&bytes_[kFlagsAt]);
  ConstBytes data = ConstBytes(bytes_).subspan(kFixedBytes);
  MpaFrame frame;
  frame.revision = static_cast<std::uint8_t>(flags & kRevisionMask);
  frame.markers = (flags & kMarkersBit) != 0;
  frame.crc = (flags & kCrcBit) != 0;
  frame.rejected = (flags & kRejectedBit) != 0;
  frame.enhanced = says_enhanced(flags) && data.size() >= kEnhancedBytes;
  if (frame.enhanced) {
    const unsigned inbound = load_big<std::uint16_t>(data.data());
    const unsigned outbound = load_big<std::uint16_t>(&data[2]);
    frame.peer_to_peer = (inbound & kPeerToPeerBit) != 0;
    frame.rtr_write = (outbound & kRtrWriteBit) != 0;
    frame.rtr_read = (outbound & kRtrReadBit) != 0;
    frame.ird = static_cast<std::uint16_t>(inbound & kIrdOrdMask);
    frame.ord = static_cast<std::uint16_t>(outbound & kIrdOrdMask);
    data = data.subspan(kEnhancedBytes);
  }
  frame.private_data.assign(data.begin(), data.end());
  return frame;
}

MpaFrame make_request(const ConnParams& ours, bool want_crc, std::uint8_t revision) {
  MpaFrame request;
  request.revision = revision;
  request.crc = want_crc;
  request.enhanced = revision == 2;
  // Only a Read is offered as the RTR message. Offered a Write too, Chelsio's driver sets its card
  // up for the Write and then asks for the Read.
  request.peer_to_peer = request.rtr_read = request.enhanced;
  request.ird = depth(ours.ird);
  // The RTR Read needs an ORD of one even if the client reads nothing.
  request.ord = depth(std::max(ours.ord, 1U));
  request.private_data = ours.private_data;
  return request;
}

MpaFrame make_reply(const MpaFrame& request, const ConnParams& ours, bool want_crc) {
  const ConnParams peers = conn_params_in(request);
  MpaFrame reply = answer_in_kind(request);
  reply.crc = request.crc || want_crc;
  // A reply may name every RTR message that it takes (RFC 6581). A card is given only one.
  if (request.peer_to_peer && !reply.crc) reply.rtr_write = true;
  reply.ird = depth(std::max(std::min(ours.ird, peers.ird), 1U));
  reply.ord = depth(std::min(ours.ord, peers.ord));
  reply.private_data = ours.private_data;
  return reply;
}

MpaFrame make_rejection(const MpaFrame& request, ConstBytes private_data) {
  MpaFrame reply = answer_in_kind(request);
  reply.rejected = true;
  reply.private_data.assign(private_data.begin(), private_data.end());
  return reply;
}

ConnParams conn_params_in(const MpaFrame& peers) {
  // Without the enhanced words, IRD and ORD are whatever the programs have agreed by other means.
  return {.ird = peers.enhanced ? depth(peers.ord) : kMaxReadsInFlight,
          .ord = peers.enhanced ? depth(peers.ird) : kMaxReadsInFlight,
          .private_data = peers.private_data};
}

std::optional<MpaParams> initiator_params(const ConnParams& ours, bool want_crc,
                                          const MpaFrame& reply) {
  if (reply.markers || (reply.peer_to_peer && !reply.rtr_read && !reply.rtr_write)) {
    return std::nullopt;
  }
  const bool wants_read = reply.peer_to_peer && reply.rtr_read;
  const bool wants_write = reply.peer_to_peer && !reply.rtr_read;
  // Only a Read's response proves that the peer is listening, so send one wherever it is allowed.
  // Revision 1 states no IRD, but there a card, which asks for the CRC, expects a Read.
  const bool may_read = wants_read || (reply.enhanced ? reply.ird > 0 : reply.crc);
  return MpaParams{
      .role = Role::kInitiator,
      .crc = reply.crc || want_crc,
      .peer_to_peer = reply.peer_to_peer,
      .sends_rtr_write = wants_write || !may_read,
      .sends_rtr_read = may_read,
      .ord = std::min(ours.ord, conn_params_in(reply).ord),
      .peer_may_be_siw = (want_crc || !reply.crc) && !(reply.rtr_read && reply.rtr_write),
      .peer_may_be_card = reply.crc};
}

MpaParams responder_params(const MpaFrame& request, const MpaFrame& reply) {
  return {.role = Role::kResponder,
          .crc = reply.crc,
          .peer_to_peer = reply.peer_to_peer,
          .ord = reply.ord,
          .peer_may_be_siw = !request.crc && !request.peer_to_peer,
          .peer_may_be_card = request.crc};
}

}  // namespace ndverbs::soft::iwarp
