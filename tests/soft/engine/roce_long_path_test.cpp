// One engine streams to another over a path with a long round trip, in simulated time.
#include <deque>

#include "soft/engine/roce_rig.hpp"

namespace ndverbs::test {
namespace {

using namespace std::chrono_literals;

class LongPath {
 public:
  static constexpr std::size_t kMessage = 64 << 10;

  // Streams Writes for a while, with 64 posted. Every `loss_period`th packet is lost, unless that
  // is 0.
  void run(soft::Duration round_trip, soft::Duration time, std::size_t loss_period = 0) {
    delay_ = round_trip / 2;
    loss_period_ = loss_period;
    payload_ = wire_ = 0;
    for (const soft::Time end = now_ + time; now_ < end; now_ += 1ms) {
      for (; posted_ < 64; ++posted_) {
        from_.post({tag(1), spi::RequestType::kWrite, 0, target_.address(), target_.key},
                   {source_.sge()});
      }
      wire_ += play(from_, back_, forth_);
      play(to_, forth_, back_);
      for (const Done& done : from_.done()) {
        ASSERT_EQ(done.status, spi::kSuccess);
        payload_ += kMessage;
        --posted_;
      }
    }
    megabytes_a_second =
        static_cast<double>(payload_) / 1e6 / std::chrono::duration<double>(time).count();
    wire_bytes_for_each = static_cast<double>(wire_) / static_cast<double>(payload_);
    std::cout << megabytes_a_second << " MB/s, " << wire_bytes_for_each << " bytes for each\n";
  }

  double megabytes_a_second = 0;
  double wire_bytes_for_each = 0;

 private:
  using InFlight = std::deque<std::pair<soft::Time, Data>>;

  static roce::QpAttributes attributes() {
    roce::QpAttributes chosen = kRoceAttributes;
    chosen.mtu = 1024;
    return chosen;
  }

  // Returns the bytes that the rig sent.
  std::size_t play(RoceRig& rig, InFlight& in, InFlight& out) {
    rig.now = now_;
    std::size_t bytes = 0;
    const auto send = [&](Datagrams datagrams) {
      for (Data& datagram : datagrams) {
        bytes += datagram.size();
        if (loss_period_ == 0 || ++packets_ % loss_period_ != 0)
          out.emplace_back(now_ + delay_, std::move(datagram));
      }
    };
    for (; !in.empty() && in.front().first <= now_; in.pop_front()) rig.input(in.front().second);
    if (rig.connection.deadline() <= now_) rig.connection.on_deadline(now_);
    send(rig.output());
    return bytes;
  }

  RoceRig from_{attributes()};
  RoceRig to_{attributes()};
  Region& source_ = from_.region(pattern(kMessage));
  Region& target_ = to_.region(Data(kMessage));
  InFlight forth_;
  InFlight back_;
  soft::Time now_{};
  soft::Duration delay_{};
  std::size_t loss_period_ = 0;
  std::size_t packets_ = 0;
  std::size_t posted_ = 0;
  std::size_t payload_ = 0;
  std::size_t wire_ = 0;
};

TEST(RoceLongPath, WindowOpensWithFewResends) {
  LongPath path;
  path.run(50ms, 1500ms);
  EXPECT_GT(path.megabytes_a_second, 40);
  EXPECT_LT(path.wire_bytes_for_each, 1.1);
}

TEST(RoceLongPath, PathThatBecomesLongerIsLearnt) {
  LongPath path;
  path.run(2ms, 20ms);
  path.run(50ms, 2s);
  path.run(50ms, 1s);
  EXPECT_GT(path.megabytes_a_second, 5);
  EXPECT_LT(path.wire_bytes_for_each, 1.1);
}

TEST(RoceLongPath, WindowRecoversFromALoss) {
  LongPath path;
  path.run(50ms, 3s, 20'000);
  EXPECT_GT(path.megabytes_a_second, 10);
  // The responder repeats its NAK before the resent packets can arrive, and that is no new loss.
  EXPECT_LT(path.wire_bytes_for_each, 1.12);
}

}  // namespace
}  // namespace ndverbs::test
