#include "soft/roce/rc/gap.hpp"

#include <algorithm>

#include "soft/roce/timeouts.hpp"

namespace ndverbs::soft::roce {
namespace {

// Other connections may keep the socket from ever being empty.
constexpr Duration kLongestNakDelay = std::chrono::milliseconds(10);
constexpr Duration kLongestPause = std::chrono::milliseconds(40);
// Twice rxe's window. A peer that sends this many packets past a gap is not waiting for ACKs.
constexpr std::uint32_t kWindowlessRun = 256;
// Fewer packets than this behind a gap mean that the network lost the packet, and not our socket.
constexpr std::uint32_t kShortRun = 32;
// An RNR NAK keeps a requester from timing out, so it must not hide a path that loses a packet each
// time.
constexpr int kMaxPausesInOneGap = 8;
// A PSN further back than this means that the peer has started again, and not that the network
// has changed the order.
constexpr Psn kReorderDepth = 64;

}  // namespace

// One NAK serves for a whole gap, unless the peer has started again and lost the same packet.
void Gap::on_later_packet(Psn psn, Psn expected, Time now) {
  const bool restarted =
      state_ == State::kNakSent && (psn == expected + 1 || psn + kReorderDepth < highest_);
  if (!is_open() || restarted) {
    highest_ = psn;
    open(now);
    return;
  }
  highest_ = std::max(highest_, psn);
  if (++discarded_ != kWindowlessRun || state_ != State::kNakDeferred) return;
  overrun_ = true;
  if (may_pause_ && pauses_ < kMaxPausesInOneGap) {
    peer_has_no_window_ = true;
    pause_ = now - since_;
    pause_peer(now);
  }
}

void Gap::on_socket_empty(Time now) {
  if (std::exchange(timing_pause_, false)) {
    pause_ = now - since_;
    pause_was_too_short_ = false;
  }
  if (state_ == State::kNakDeferred) send_nak(now);
}

void Gap::on_deadline(Time now) {
  if (now < deadline_) return;
  const bool is_repeat = state_ == State::kNakSent;
  peer_has_missed_nak_ = peer_has_missed_nak_ || is_repeat;
  send_nak(now);
  // A sequence NAK is repeated only once, since each uses up one of a card's retries.
  if (is_repeat && nak_ == kSequenceError) deadline_ = kNever;
}

void Gap::open(Time now) {
  discarded_ = 0;
  if (peer_has_no_window_ && pauses_ < kMaxPausesInOneGap) {
    overrun_ = true;
    if (pause_was_too_short_) pause_ *= 2;
    pause_peer(now);
    return;
  }
  state_ = State::kNakDeferred;
  since_ = now;
  deadline_ = now + kLongestNakDelay;
}

void Gap::close() {
  if (discarded_ < kShortRun) peer_has_no_window_ = false;
  pauses_ = 0;
  state_ = State::kClosed;
  deadline_ = kNever;
  nak_.reset();
  timing_pause_ = false;
}

// rxe obeys only the first sequence NAK in a message, and then waits for its ACK timeout. It obeys
// every RNR NAK, so a peer that has missed a NAK gets those, with the shortest timer.
void Gap::send_nak(Time now) {
  state_ = State::kNakSent;
  const bool uses_rnr = peer_has_missed_nak_ && may_pause_ && pauses_ < kMaxPausesInOneGap;
  if (uses_rnr) ++pauses_;
  nak_ = uses_rnr ? kRnrNak | rnr_timer_code({}) : kSequenceError;
  deadline_ = now + kNakRepeatWait;
}

void Gap::pause_peer(Time now) {
  ++pauses_;
  pause_ = std::min(pause_, kLongestPause);
  const std::uint8_t code = rnr_timer_code(pause_);
  state_ = State::kNakSent;
  nak_ = kRnrNak | code;
  since_ = now;
  deadline_ = now + rnr_timer(code) + kNakRepeatWait;
  timing_pause_ = pause_was_too_short_ = true;  // Until the socket is seen to be empty.
}

}  // namespace ndverbs::soft::roce
