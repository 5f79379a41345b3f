#pragma once

#include <string_view>

#include "soft/roce/rc/requester.hpp"
#include "soft/roce/rc/responder.hpp"

namespace ndverbs::soft::roce {

// An idle peer is probed ten times, from half of the timeout until its end.
constexpr Duration probe_interval(Duration timeout) { return timeout / 20; }

// One reliable connection (RC): its requester, its responder, and the probing of an idle peer. It
// does no I/O and reads no clock. After any call, fill() may have packets to give.
class RcQueuePair {
 public:
  // The queue pair only responds until start_sending(), as in the verbs state RTR.
  RcQueuePair(WorkQueues& queues, const QpAttributes& attributes, Time now);
  void start_sending() { sending_ = true; }

  void receive(const Packet& packet, Time now);
  // More packets may be waiting if this leaves `batch` full.
  void fill(PacketBatch& batch, Time now);
  Time deadline() const;
  void on_deadline(Time now);

  // Whether the peer has let a probe go unanswered.
  bool is_unanswered(Time now) const;
  // The peer's process was stopped, but alive, at `seen`. The timeout restarts from there.
  void on_peer_stopped(Time seen);

  // Anything but kNone ends the connection. The peer is then owed final_ack().
  Fault fault() const { return fault_; }
  TransportHeaders final_ack() const { return responder_.final_ack(); }
  Requester& requester() { return requester_; }
  Responder& responder() { return responder_; }
  Time heard_at() const { return heard_at_; }

 private:
  Time probe_deadline() const;
  void watch_peer(Time now);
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
  bool probes_;
  bool probe_due_ = false;
  Time next_cnp_at_{};
  bool cnp_due_ = false;
  bool sending_ = false;
  Fault fault_ = Fault::kNone;
};

std::string_view describe(Fault fault);

}  // namespace ndverbs::soft::roce
