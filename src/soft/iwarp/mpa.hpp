// The MPA Request and Reply, which turn a TCP connection into an iWARP stream (RFC 5044, RFC 6581).
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <vector>

#include "soft/conn_params.hpp"

namespace ndverbs::soft::iwarp {

// siw takes 256 bytes, including the IRD and ORD words, and miscounts the last byte when it sends.
inline constexpr std::uint32_t kMaxPrivateData = 251;

enum class Role : std::uint8_t { kInitiator, kResponder };

// An MPA Request or Reply, with the IRD and ORD of its sender.
struct MpaFrame {
  std::uint8_t revision = 2;
  bool markers = false;
  bool crc = false;
  bool rejected = false;
  bool enhanced = true;
  // The fields from here to the private data are on the wire only if `enhanced`.
  bool peer_to_peer = false;
  bool rtr_write = false;
  bool rtr_read = false;
  std::uint16_t ird = 0;
  std::uint16_t ord = 0;
  std::vector<std::byte> private_data;

  bool operator==(const MpaFrame&) const = default;
};

std::vector<std::byte> encode(const MpaFrame& frame, Role sender);

// Collects the peer's MPA Request or Reply. It never asks for a byte more, since FPDUs may follow.
class MpaReader {
 public:
  enum class Progress : std::uint8_t { kIncomplete, kComplete, kMalformed };

  explicit MpaReader(Role sender);

  Bytes space() { return Bytes(bytes_).subspan(filled_); }
  Progress advance(std::size_t count);
  [[nodiscard]] bool untouched() const { return filled_ == 0; }
  // Valid once advance() has returned kComplete.
  [[nodiscard]] MpaFrame frame() const;

 private:
  Role sender_;
  std::vector<std::byte> bytes_;
  std::size_t filled_ = 0;
};

// What the MPA Request and Reply settle for the stream that follows.
struct MpaParams {
  Role role = Role::kInitiator;
  bool crc = false;
  bool peer_to_peer = false;
  // The zero-length RTR (ready to receive) messages that an initiator sends first, in this order.
  bool sends_rtr_write = false;
  bool sends_rtr_read = false;
  std::uint32_t ord = 0;
  // Cards ask for the CRC, and siw neither asks for peer-to-peer mode nor names two RTR messages.
  bool peer_may_be_siw = false;
  bool peer_may_be_card = false;
};

MpaFrame make_request(const ConnParams& ours, bool want_crc, std::uint8_t revision);
MpaFrame make_reply(const MpaFrame& request, const ConnParams& ours, bool want_crc);
MpaFrame make_rejection(const MpaFrame& request, ConstBytes private_data);
ConnParams conn_params_in(const MpaFrame& peers);

// Empty if the reply demands markers, or an RTR message that we cannot send.
std::optional<MpaParams> initiator_params(const ConnParams& ours, bool want_crc,
                                          const MpaFrame& reply);
MpaParams responder_params(const MpaFrame& request, const MpaFrame& reply);

}  // namespace ndverbs::soft::iwarp
