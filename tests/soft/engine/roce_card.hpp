// A RoCE card that streams Writes at our responder through a socket buffer, in simulated time. It
// has no window, goes back to the first unacknowledged packet at line rate, and fails after seven
// retries without progress. It ignores CNPs, which can only help.
#pragma once

#include <deque>

#include "soft/engine/roce_rig.hpp"
#include "soft/roce/timeouts.hpp"

namespace ndverbs::test {

struct CardSetup {
  int gigabits = 25;
  std::size_t socket_packets = 184;  // At Linux's customary rmem_max. 4 MiB hold 3,640.
  roce::Psn posted_packets = 8192;
  std::uint8_t rnr_retries = roce::kEndlessRetries;
  std::uint8_t ack_timeout = roce::kDefaultAckTimeout;
  soft::Duration reader_stops_for{};  // After its first thousand packets.
};

class CardRun {
 public:
  static constexpr std::uint32_t kMtu = 1024;
  static constexpr roce::Psn kPacketsInMessage = 64;
  static constexpr roce::Psn kPackets = 32 * 1024;

  explicit CardRun(const CardSetup& setup)
      : setup_(setup), rig_({.mtu = kMtu, .rnr_retries = setup.rnr_retries}) {
    restart_ack_timer();
    while (acknowledged_ < kPackets && !has_failed()) step();
  }

  bool has_failed() const { return retries_ > 7; }
  bool data_is_whole() const { return target_.bytes == source_; }
  double megabytes_per_second() const {
    return static_cast<double>(acknowledged_ * kMtu) /
           std::chrono::duration<double, std::micro>(rig_.now.time_since_epoch()).count();
  }

  int cnps = 0;
  int rnr_naks = 0;

 private:
  static constexpr soft::Duration kOneWay = std::chrono::microseconds(10);
  // Whether the packet is placed or discarded. So the reader takes 1,024 MB/s.
  static constexpr soft::Duration kTimeToRead = std::chrono::microseconds(1);

  bool has_packet_to_send() const {
    return next_ < std::min(kPackets, acknowledged_ + setup_.posted_packets);
  }
  void restart_ack_timer() {
    ack_deadline_ = rig_.now + roce::timeout_of_exponent(setup_.ack_timeout);
  }

  void step() {
    const soft::Time now = rig_.now = next_event();
    if (has_packet_to_send() && now >= send_at_) {
      constexpr int kFrameBits = (kMtu + 82) * 8;
      wire_.emplace_back(now + kOneWay, next_++);
      send_at_ = now + std::chrono::nanoseconds(kFrameBits / setup_.gigabits);
    }
    for (; !wire_.empty() && wire_.front().first <= now; wire_.pop_front()) {
      if (socket_.size() < setup_.socket_packets) socket_.push_back(wire_.front().second);
    }
    if (now >= read_at_ && !socket_.empty()) read_packet();
    if (now >= read_at_ && now >= rig_.connection.deadline()) {
      rig_.connection.on_deadline(now);
      send_answers(rig_.output_while_reading());
    }
    for (; !answers_.empty() && answers_.front().first <= now; answers_.pop_front()) {
      take_answer(answers_.front().second);
    }
    if (now >= ack_deadline_) {
      ++retries_;
      next_ = acknowledged_;
      restart_ack_timer();
    }
  }

  soft::Time next_event() const {
    soft::Time next = std::min(ack_deadline_, std::max(read_at_, rig_.connection.deadline()));
    if (has_packet_to_send()) next = std::min(next, send_at_);
    if (!wire_.empty()) next = std::min(next, wire_.front().first);
    if (!socket_.empty()) next = std::min(next, read_at_);
    if (!answers_.empty()) next = std::min(next, answers_.front().first);
    return std::max(next, rig_.now);
  }

  void read_packet() {
    const roce::Psn psn = socket_.front();
    socket_.pop_front();
    const roce::Psn index = psn % kPacketsInMessage;
    const bool last = index == kPacketsInMessage - 1;
    const roce::TransportHeaders header{.operation = roce::Operation::kWrite,
                                        .first = index == 0,
                                        .last = last,
                                        .ack_request = last,
                                        .psn = psn,
                                        .address = target_.address(),
                                        .key = target_.key,
                                        .length = kPacketsInMessage * kMtu};
    rig_.connection.receive({header, soft::ConstBytes(source_).subspan(index * kMtu, kMtu)},
                            rig_.now);
    read_at_ = rig_.now + kTimeToRead +
               (++packets_read_ == 1000 ? setup_.reader_stops_for : soft::Duration{});
    if (socket_.empty()) {
      send_answers(rig_.output());
    } else if (packets_read_ % os::UdpSocket::kMaxReceivedBursts == 0) {
      send_answers(rig_.output_while_reading());
    }
  }

  void send_answers(const Datagrams& datagrams) {
    for (const Data& datagram : datagrams)
      answers_.emplace_back(rig_.now + kOneWay, header_of(datagram));
  }

  void take_answer(const roce::TransportHeaders& answer) {
    cnps += answer.operation == roce::Operation::kCnp ? 1 : 0;
    if (answer.operation != roce::Operation::kAcknowledge) return;
    const roce::Psn received = answer.psn + (answer.syndrome == roce::kAck ? 1 : 0);
    if (received < acknowledged_) return;
    if (std::exchange(acknowledged_, received) < received) retries_ = 0;
    next_ = answer.syndrome == roce::kAck ? std::max(next_, received) : received;
    restart_ack_timer();
    if (answer.syndrome == roce::kSequenceError) ++retries_;
    if ((answer.syndrome & roce::kSyndromeKindMask) != roce::kRnrNak) return;
    ++rnr_naks;
    send_at_ = rig_.now + roce::rnr_timer(answer.syndrome & roce::kSyndromeValueMask);
  }

  CardSetup setup_;
  RoceRig rig_;
  Data source_ = pattern(kPacketsInMessage * kMtu);
  const Region& target_ = rig_.region(Data(source_.size()));

  roce::Psn next_ = 0;
  roce::Psn acknowledged_ = 0;
  int retries_ = 0;
  soft::Time send_at_{};
  soft::Time ack_deadline_{};
  std::deque<std::pair<soft::Time, roce::Psn>> wire_;
  std::deque<roce::Psn> socket_;
  std::deque<std::pair<soft::Time, roce::TransportHeaders>> answers_;
  soft::Time read_at_{};
  std::size_t packets_read_ = 0;
};

}  // namespace ndverbs::test
