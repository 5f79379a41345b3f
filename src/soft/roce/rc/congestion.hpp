#pragma once

#include <algorithm>
#include <cstdint>

#include "soft/roce/packet.hpp"
#include "soft/time.hpp"

namespace ndverbs::soft::roce {

// How many packets may be unacknowledged, and how long to wait for one. UDP has no back pressure,
// so loss is the signal, as in TCP: the window grows slowly and halves on a loss.
class Congestion {
 public:
  static constexpr std::uint32_t kSmallestWindow = 8;
  static constexpr std::uint32_t kLargestWindow = 1024;

  std::uint32_t window() const { return window_; }
  Duration round_trip() const { return round_trip_; }
  Duration resend_wait() const {
    return std::min<Duration>(std::max<Duration>(4 * round_trip_, kShortestWait) * backoff_,
                              kLongestWait);
  }

  // Starts a round-trip measurement on a packet that is sent for the first time and will be
  // answered.
  void time(Psn psn, Time now) {
    if (timed_at_ != kNever) return;
    timed_psn_ = psn;
    timed_at_ = now;
  }

  void on_acknowledged(std::uint32_t packets, Psn unacknowledged, Time now) {
    backoff_ = 1;
    if (timed_at_ != kNever && unacknowledged > timed_psn_) {
      round_trip_ += (now - std::exchange(timed_at_, kNever) - round_trip_) / 4;
    }
    // The window doubles in each round trip until the first loss, and then gains a few packets in
    // each.
    earned_ += packets * (lossy_until_ == 0 ? window_ : kGainPerRoundTrip);
    const std::uint32_t gain = earned_ / window_;
    earned_ %= window_;
    window_ = std::min(window_ + gain, kLargestWindow);
  }

  // The window halves only once for all the packets that were in flight together.
  void on_loss(Psn unacknowledged, Psn unsent) {
    timed_at_ = kNever;
    if (unacknowledged < lossy_until_) return;
    lossy_until_ = unsent;
    window_ = std::max(window_ / 2, kSmallestWindow);
    earned_ = 0;
  }

  void on_timeout() {
    if (backoff_ > 1) window_ = kSmallestWindow;
    if (resend_wait() < kLongestWait) backoff_ *= 2;
  }

 private:
  static constexpr std::uint32_t kGainPerRoundTrip = 2;
  static constexpr Duration kShortestWait = std::chrono::milliseconds(5);
  static constexpr Duration kLongestWait = std::chrono::seconds(1);

  std::uint32_t window_ = 32;
  std::uint32_t earned_ = 0;
  Psn lossy_until_ = 0;
  Duration round_trip_ = std::chrono::milliseconds(5);
  int backoff_ = 1;
  Psn timed_psn_ = 0;
  Time timed_at_ = kNever;
};

}  // namespace ndverbs::soft::roce
