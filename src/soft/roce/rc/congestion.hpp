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

  std::uint32_t window() const { return window_; }
  Duration round_trip() const { return round_trip_; }
  // A little less than the shortest round trip so far.
  Duration earliest_answer() const { return is_measured_ ? shortest_trip_ * 7 / 8 : Duration{}; }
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
    if (timed_at_ != kNever && unacknowledged > timed_psn_)
      measure(now - std::exchange(timed_at_, kNever));
    // If the path has become longer than the wait, no packet can be measured until the wait has
    // grown.
    if (timeouts_ <= kLikelyLosses) backoff_ = 1;
    // The window doubles in each round trip until the first loss. Then it gains a few packets in
    // each, and more on a long path.
    const auto gain = std::clamp<std::uint32_t>(
        static_cast<std::uint32_t>(round_trip_ / kTimeToGainOne), kGainPerRoundTrip, window_);
    earned_ += packets * (lossy_until_ == 0 ? window_ : gain);
    const std::uint32_t gained = earned_ / window_;
    earned_ %= window_;
    window_ = std::min(window_ + gained, largest_window_);
  }

  // The window halves only once for all the packets that were in flight together.
  void on_loss(Psn unacknowledged, Psn unsent) {
    timed_at_ = kNever;
    if (unacknowledged < lossy_until_) return;
    lossy_until_ = unsent;
    window_ = std::max(window_ / 2, kSmallestWindow);
    earned_ = 0;
  }

  // False until a round trip has been measured. A timeout before that may only mean a long path.
  bool is_measured() const { return is_measured_; }

  void on_timeout() {
    if (backoff_ > 1 && is_measured_) window_ = kSmallestWindow;
    if (resend_wait() < kLongestWait) backoff_ *= 2;
    ++timeouts_;
  }

 private:
  void measure(Duration sample) {
    // The first guess is forgotten at once if it was too short.
    const bool replaces = !std::exchange(is_measured_, true) && sample > round_trip_;
    round_trip_ += (sample - round_trip_) / (replaces ? 1 : 4);
    timeouts_ = 0;
    // Packets that are on a long path take no room in the peer's socket. The shortest round trip
    // counts, since the queue that a large window builds lengthens all the others.
    shortest_trip_ = std::min(shortest_trip_, sample);
    largest_window_ =
        kLargestOnShortPath +
        static_cast<std::uint32_t>(std::min(shortest_trip_, kLongestPath) / kTimeForOneMore);
  }

  static constexpr std::uint32_t kLargestOnShortPath = 1024;
  static constexpr Duration kTimeForOneMore = std::chrono::microseconds(25);
  static constexpr Duration kLongestPath = std::chrono::milliseconds(200);
  static constexpr std::uint32_t kGainPerRoundTrip = 2;
  static constexpr Duration kTimeToGainOne = std::chrono::milliseconds(4);
  // This many timeouts with no measurement between them are put down to lost packets.
  static constexpr int kLikelyLosses = 3;
  static constexpr Duration kShortestWait = std::chrono::milliseconds(5);
  static constexpr Duration kLongestWait = std::chrono::seconds(1);

  std::uint32_t window_ = 32;
  std::uint32_t largest_window_ = kLargestOnShortPath;
  std::uint32_t earned_ = 0;
  Psn lossy_until_ = 0;
  Duration round_trip_ = std::chrono::milliseconds(5);
  Duration shortest_trip_ = Duration::max();
  bool is_measured_ = false;
  int backoff_ = 1;
  int timeouts_ = 0;  // Since the last measurement.
  Psn timed_psn_ = 0;
  Time timed_at_ = kNever;
};

}  // namespace ndverbs::soft::roce
