#pragma once

#include <optional>

#include "soft/roce/packet.hpp"
#include "soft/time.hpp"

namespace ndverbs::soft::roce {

// Decides when and how the responder reports a gap in the PSNs.
//
// The usual cause of a gap is a full socket buffer. A NAK at once would make the peer resend into a
// buffer that is still full of packets we must discard, so the NAK waits until the socket is empty.
// A card has no window, and keeps the socket full for as long as it has work posted. Such a peer is
// stopped with an RNR NAK instead, for as long as the socket last took to empty.
class Gap {
 public:
  // `may_pause` says that the peer retries after an RNR NAK without limit.
  explicit Gap(bool may_pause) : may_pause_(may_pause) {}

  bool is_open() const { return state_ != State::kClosed; }
  bool awaits_empty_socket() const { return state_ == State::kNakDeferred || timing_pause_; }
  Time deadline() const { return deadline_; }

  void on_later_packet(Psn psn, Psn expected, Time now);
  void on_expected_packet() {
    if (is_open()) [[unlikely]]
      close();
  }
  void on_socket_empty(Time now);
  void on_deadline(Time now);

  // The AETH syndrome of a NAK that is due.
  std::optional<std::uint8_t> take_nak() { return std::exchange(nak_, std::nullopt); }
  // Whether the peer has overrun us since the last call, and so should slow down.
  bool take_overrun() { return std::exchange(overrun_, false); }

 private:
  enum class State : std::uint8_t { kClosed, kNakDeferred, kNakSent };

  void open(Time now);
  void close();
  void send_nak(Time now);
  void pause_peer(Time now);

  bool may_pause_;
  State state_ = State::kClosed;
  Psn highest_ = 0;
  std::uint32_t discarded_ = 0;
  int pauses_ = 0;
  Time since_{};  // When the gap opened, or the peer was paused.
  Time deadline_ = kNever;
  std::optional<std::uint8_t> nak_;
  bool overrun_ = false;

  bool peer_has_missed_nak_ = false;
  bool peer_has_no_window_ = false;
  Duration pause_{};
  bool timing_pause_ = false;  // The socket has not been empty since the RNR NAK.
  bool pause_was_too_short_ = false;
};

}  // namespace ndverbs::soft::roce
