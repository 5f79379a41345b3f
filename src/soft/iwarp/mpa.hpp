// The two start-up frames that turn a TCP connection into an iWARP stream (RFC 5044, RFC 6581).
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <vector>

#include "soft/conn_params.hpp"

namespace ndverbs::soft::iwarp {

// siw takes 256 bytes with the enhanced words, and miscounts the last of them when it sends.
inline constexpr std::uint32_t kMaxPrivateData = 251;

enum class Role : std::uint8_t { kInitiator, kResponder };

// A request or a reply, with its read depths as its sender sees them.
struct StartupFrame {
  std::uint8_t revision = 2;
  bool markers = false;
  bool crc = false;
  bool rejected = false;
  bool enhanced = true;
  // The fields from here to the private data are on the wire only if `enhanced`.
  bool peer_to_peer = false;
  bool ready_by_write = false;
  bool ready_by_read = false;
  std::uint16_t inbound_reads = 0;
  std::uint16_t outbound_reads = 0;
  std::vector<std::byte> private_data;

  bool operator==(const StartupFrame&) const = default;
};

std::vector<std::byte> encode(const StartupFrame& frame, Role sender);

// Collects the peer's start-up frame. It never asks for a byte beyond it, since frames may follow.
class StartupReader {
 public:
  enum class Progress : std::uint8_t { kIncomplete, kComplete, kMalformed };

  explicit StartupReader(Role sender);

  Bytes space() { return Bytes(bytes_).subspan(filled_); }
  Progress advance(std::size_t count);
  [[nodiscard]] bool untouched() const { return filled_ == 0; }
  // Once complete.
  [[nodiscard]] StartupFrame frame() const;

 private:
  Role sender_;
  std::vector<std::byte> bytes_;
  std::size_t filled_ = 0;
};

// What the two start-up frames settle for the stream that follows.
struct Terms {
  Role role = Role::kInitiator;
  bool crc = false;
  bool peer_to_peer = false;
  // The zero-length messages with which an initiator opens the stream, in this order.
  bool open_with_write = false;
  bool open_with_read = false;
  std::uint32_t outbound_reads = 0;
  // Cards ask for the CRC, and siw neither asks for peer-to-peer mode nor names two RTR messages.
  bool peer_may_be_siw = false;
  bool peer_may_be_card = false;
};

StartupFrame make_request(const Offer& ours, bool want_crc, std::uint8_t revision);
StartupFrame make_reply(const StartupFrame& request, const Offer& ours, bool want_crc);
StartupFrame make_rejection(const StartupFrame& request, ConstBytes private_data);
Offer offer_in(const StartupFrame& peers);

// Nothing if the reply demands what we cannot do.
std::optional<Terms> initiator_terms(const Offer& ours, bool want_crc, const StartupFrame& reply);
Terms responder_terms(const StartupFrame& request, const StartupFrame& reply);

}  // namespace ndverbs::soft::iwarp
