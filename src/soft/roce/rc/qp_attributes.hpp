#pragma once

#include <cstdint>
#include <optional>

#include "soft/time.hpp"

namespace ndverbs::soft::roce {

// What the two sides have settled for a reliable connection, and our own limits on it.
struct QpAttributes {
  std::uint32_t peer_qpn = 0;
  std::uint32_t first_psn = 0;
  std::uint32_t peer_first_psn = 0;
  std::uint32_t mtu = 1024;
  std::uint32_t ord = 0;
  std::uint8_t rnr_retries = 7;   // As the peer asked. Seven means no limit.
  std::uint8_t peer_retries = 7;  // How often the peer repeats a packet that gets no answer.
  Duration timeout = std::chrono::seconds(60);
  // Set if the program chose an ACK timeout. A request then fails after eight of them, as on a
  // card.
  std::optional<Duration> ack_timeout;
  std::uint8_t traffic_class = 0;
  // No CM has told us of the peer: it may start late, and its retry counts are unknown.
  bool is_by_hand = false;
};

// Why a connection ends. The request or receive at fault, if any, has its own status.
enum class Fault : std::uint8_t {
  kNone,
  kLocalFailure,
  kMessageTooLong,
  kAccessViolation,
  kBadRequest,
  kBadResponse,
  kRemoteAccessError,
  kRemoteInvalidRequest,
  kRnrRetryExceeded,
  kPeerSilent,
  kNoProgress,
};

// A Read is asked for in pieces of at most this many packets, since its responses obey no window.
inline constexpr std::uint32_t kReadPiecePackets = 32;

}  // namespace ndverbs::soft::roce
