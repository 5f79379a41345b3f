#pragma once

#include <string_view>

#include "soft/roce/rc/requester.hpp"
#include "soft/roce/rc/responder.hpp"

namespace ndverbs::soft::roce {

// A quiet peer is probed ten times in the second half of our patience.
constexpr Duration probe_interval(Duration timeout) { return timeout / 20; }

// One reliable connection: its two halves, and the watch on a peer that has gone quiet.
// It does no I/O and reads no clock. After any call, fill() may have packets to give.
class RcQueuePair {
 public:
  // It only responds until start_sending().
  RcQueuePair(WorkQueues& queues, const QpAttributes& attributes, Time now);
  void start_sending() { sending_ = true; }

  void receive(const Packet& packet, Time now);
  // There may be more if it leaves the outbox full.
  void fill(PacketBatch& batch, Time now);
  Time deadline() const;
  void on_deadline(Time now);

  // Whether the peer has let a probe go unanswered.
  bool is_unanswered(Time now) const;
  // The peer's process was stopped at that time, but alive. Our patience runs from there.
  void on_peer_stopped(Time seen);

  // Anything but kNone ends the connection. The peer is then owed final_ack().
  Fault fault() const { return fault_; }
  TransportHeaders final_ack() const { return responder_.final_ack(); }
  Requester& requester() { return requester_; }
  Responder& responder() { return responder_; }
  Time heard_at() const { return heard_at_; }

 private:
  Time probe_deadline() const;
  void send_cnp(PacketBatch& batch, Time now);
  void note(Fault fault);

  Requester requester_;
  Responder responder_;
  std::uint32_t peer_qpn_;
  Duration timeout_;
  Time heard_at_;
  Time seen_stopped_at_{};
  Time probed_at_{};
  int unanswered_probes_ = 0;
  bool probe_due_ = false;
  Time next_cnp_at_{};
  bool cnp_due_ = false;
  bool sending_ = false;
  Fault fault_ = Fault::kNone;
};

std::string_view describe(Fault fault);

}  // namespace ndverbs::soft::roce
