// The codes in which InfiniBand states its times.
#pragma once

#include <cstdint>

#include "soft/time.hpp"

namespace ndverbs::soft::roce {

// What we ask a peer to wait for our acknowledgement: 2.1 s, and so 17 s with its retries. A card
// acknowledges in hardware, but we do it in a process that may be paged out or stopped.
inline constexpr std::uint8_t kDefaultAckTimeout = 19;
inline constexpr std::uint8_t kMaxAckTimeout = 31;

// A lost NAK would cost the peer its whole ACK timeout, which is seconds, so we repeat it after
// this.
inline constexpr Duration kNakRepeatWait = std::chrono::milliseconds(20);

// For an ACK timeout, or the service timeout of an MRA.
constexpr Duration timeout_of_exponent(std::uint8_t exponent) {
  return std::chrono::nanoseconds(std::int64_t{4096} << exponent);
}

// The wait that an RNR NAK asks for. From 0.02 ms the codes go up by half and by a third in turn,
// and zero stands for the longest.
constexpr Duration rnr_timer(unsigned code) {
  constexpr std::chrono::microseconds kTick(10);
  if (code == 1) return kTick;
  if (code == 0) code = 32;
  return kTick * ((2 + code % 2) << (code / 2 - 1));
}

// The code of the shortest RNR timer that is at least `wait`.
constexpr std::uint8_t rnr_timer_code(Duration wait) {
  std::uint8_t code = 1;
  while (code < 31 && rnr_timer(code) < wait) ++code;
  return code;
}

}  // namespace ndverbs::soft::roce
