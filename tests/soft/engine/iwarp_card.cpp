#include "soft/engine/iwarp_card.hpp"

#include <algorithm>

namespace ndverbs::test {
namespace {

constexpr unsigned kCardCrc = 0x4000;
constexpr unsigned kCardReject = 0x2000;
constexpr unsigned kCardEnhanced = 0x1000;
constexpr unsigned kCardPeerToPeer = 0x8000;
constexpr unsigned kCardWriteRtr = 0x8000;
constexpr unsigned kCardReadRtr = 0x4000;
constexpr unsigned kCardDepth = 0x3fff;

void card_rule(bool holds, const char* rule) {
  if (!holds) throw std::runtime_error(std::string("the card demands ") + rule);
}

unsigned card_word(const Data& bytes, std::size_t at) {
  return std::to_integer<unsigned>(bytes.at(at)) << 8U |
         std::to_integer<unsigned>(bytes.at(at + 1));
}

Data card_bytes(std::size_t word) {
  return {static_cast<std::byte>(word >> 8U), static_cast<std::byte>(word)};
}

}  // namespace

struct IwarpCard::Startup {
  unsigned flags = 0;
  unsigned ird_word = 0;
  unsigned ord_word = 0;
  Data private_data;

  unsigned revision() const { return flags & 0xffU; }
};

IwarpCard::Startup IwarpCard::parse(const Data& bytes, std::string_view key) const {
  card_rule(bytes.size() >= 20 && Data(bytes.begin(), bytes.begin() + 16) == text(key),
            "MPA's key");
  Startup frame{.flags = card_word(bytes, 16)};
  const std::size_t length = card_word(bytes, 18);
  card_rule(frame.revision() >= 1 && frame.revision() <= setup_.revision, "a revision it knows");
  // Chelsio allows 256, and then keeps the length in one byte.
  card_rule(length <= (is_intel() ? 512 : 255), "less private data");
  card_rule(bytes.size() == 20 + length, "the whole MPA frame, and nothing behind it");
  // Intel goes by the revision alone.
  const bool enhanced = frame.revision() == 2 && (is_intel() || (frame.flags & kCardEnhanced) != 0);
  if (enhanced) {
    card_rule(length >= 4, "the enhanced words");
    frame.ird_word = card_word(bytes, 20);
    frame.ord_word = card_word(bytes, 22);
  }
  frame.private_data.assign(bytes.begin() + (enhanced ? 24 : 20), bytes.end());
  return frame;
}

Data IwarpCard::encode(std::string_view key, unsigned flags, unsigned rtr_bits,
                       const Data& data) const {
  flags |= setup_.revision | (setup_.crc ? kCardCrc : 0);
  if (setup_.revision == 1) return text(key) + card_bytes(flags) + card_bytes(data.size()) + data;
  return text(key) + card_bytes(flags | kCardEnhanced) + card_bytes(data.size() + 4) +
         card_bytes(kCardPeerToPeer | setup_.ird) + card_bytes(rtr_bits | setup_.ord) + data;
}

// Intel prefers a Read. Chelsio prefers a Write, though all else in its driver assumes a Read.
void IwarpCard::choose_rtr(const Startup& peers) {
  if (peers.revision() == 1) {
    rtr_ = is_intel() ? Rtr::kNone : Rtr::kRead;
    return;
  }
  const bool write = (peers.ord_word & kCardWriteRtr) != 0;
  const bool read = (peers.ord_word & kCardReadRtr) != 0;
  card_rule((peers.ird_word & kCardPeerToPeer) != 0, "peer-to-peer mode");
  card_rule(write || read, "an RTR message");
  const bool chooses_read = is_intel() ? read : !write;
  rtr_ = chooses_read ? Rtr::kRead : Rtr::kWrite;
  card_rule(is_intel() || rtr_ == Rtr::kRead, "a Read as the only RTR message");
}

Data IwarpCard::request(const Data& private_data) const {
  return encode("MPA ID Req Frame", 0, kCardReadRtr | (is_intel() ? kCardWriteRtr : 0),
                private_data);
}

IwarpCard::Reply IwarpCard::take_reply(const Data& bytes) {
  const Startup frame = parse(bytes, "MPA ID Rep Frame");
  const bool rejected = (frame.flags & kCardReject) != 0;
  // Intel negotiates before it looks for a rejection.
  if (is_intel() || !rejected) {
    choose_rtr(frame);
    if (frame.revision() == 2) {
      card_rule(rtr_ != Rtr::kRead || (frame.ird_word & kCardDepth) > 0, "an IRD for its RTR Read");
      card_rule((frame.ord_word & kCardDepth) <= setup_.ird, "an ORD within its IRD");
    }
  }
  return {rejected, frame.private_data};
}

// A zero-length Read, with its CRC.
Data IwarpCard::rtr_message() const {
  card_rule(rtr_ != Rtr::kWrite, "a Read as its RTR message, which both vendors offer");
  const Data frame =
      hex("002e 4141 00000000 00000001 00000001 00000000"
          "00000001 0000000000000000 00000000 00000001 0000000000000000");
  std::uint32_t crc = ~0U;
  for (const std::byte byte : frame) {
    crc ^= std::to_integer<std::uint32_t>(byte);
    for (int bit = 0; bit < 8; ++bit) crc = (crc >> 1U) ^ ((crc & 1U) != 0 ? 0x82f63b78U : 0U);
  }
  Data trailer;
  for (unsigned shift = 0; shift < 32; shift += 8) {
    trailer.push_back(static_cast<std::byte>(~crc >> shift));
  }
  return frame + trailer;
}

Data IwarpCard::take_request(const Data& bytes) {
  const Startup frame = parse(bytes, "MPA ID Req Frame");
  choose_rtr(frame);
  setup_.revision = frame.revision();
  setup_.ord = std::min(setup_.ord, frame.ird_word & kCardDepth);
  setup_.ird = std::max(setup_.ird, 1U);
  return frame.private_data;
}

Data IwarpCard::reply(const Reply& decision) {
  awaits_rtr_ = rtr_ != Rtr::kNone;
  return encode("MPA ID Rep Frame", decision.rejected ? kCardReject : 0,
                rtr_ == Rtr::kWrite ? kCardWriteRtr : kCardReadRtr, decision.private_data);
}

void IwarpCard::take_write(const Data& bytes) {
  for (std::size_t at = 0; at < bytes.size();) {
    const std::size_t size = (card_word(bytes, at) + 2 + 4 + 3) & ~std::size_t{3};
    card_rule(!is_intel() || size <= kSegmentBytes, "an FPDU that fits in a segment");
    if (awaits_rtr_) {
      const unsigned opcode = card_word(bytes, at + 2) & 0xfU;
      card_rule(opcode == (rtr_ == Rtr::kRead ? 1 : 0), "the RTR message that it was set up for");
      awaits_rtr_ = false;
    }
    if (at % kSegmentBytes + size > kSegmentBytes) ++unaligned_fpdus_;
    at += size;
  }
}

}  // namespace ndverbs::test
