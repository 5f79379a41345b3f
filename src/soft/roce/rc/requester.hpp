#pragma once

#include "soft/queues/work_queues.hpp"
#include "soft/roce/packet_batch.hpp"
#include "soft/roce/rc/congestion.hpp"
#include "soft/roce/rc/qp_attributes.hpp"

namespace ndverbs::soft::roce {

// The RNR retry count that stands for no limit.
inline constexpr std::uint8_t kEndlessRetries = 7;

// Sends the client's requests, and completes each when the peer has acknowledged it. After a loss
// it sends everything again from the lost packet, as the protocol demands.
class Requester {
 public:
  Requester(SendQueue& sends, const QpAttributes& attributes);
  // Sets what a queue pair that is connected by hand learns only in RTS, before it sends anything.
  void configure(std::uint32_t first_psn, std::uint32_t ord, std::uint8_t rnr_retries,
                 Duration timeout);

  Fault fill(PacketBatch& batch, Time now);
  // Takes an ACK, a NAK, a Read Response or an Atomic Acknowledge.
  Fault receive(const Packet& packet, Time now);
  void slow_down() { congestion_.on_loss(unacknowledged_, unsent_); }

  Time deadline() const { return deadline_; }
  Fault on_deadline(Time now);
  // How long the peer may leave a request unacknowledged.
  Duration timeout() const {
    return attributes_.ack_timeout ? 8 * *attributes_.ack_timeout : attributes_.timeout;
  }
  bool awaits_ack() const { return unacknowledged_ < unsent_; }
  // Restarts the time that the peer has to acknowledge.
  void restart_timeout(Time now) {
    if (expires_at_ != kNever) expires_at_ = now + timeout();
  }
  // Fails the oldest request, if there is one, with `status`.
  void fail_oldest_request(HRESULT status) { fail_request(unacknowledged_, status); }

  // A zero-length Write, which the peer must acknowledge and its program does not see. It normally
  // repeats an old PSN, which costs no state.
  TransportHeaders probe() const;
  // Gives the probe a new PSN, for a peer that may ignore duplicates. Does nothing while a request
  // is outstanding, since that is a probe already.
  void give_probe_a_psn() { probe_has_psn_ = probe_has_psn_ || sends_.size() == 0; }

 private:
  Duration resend_wait() const {
    return std::min(congestion_.resend_wait(), attributes_.ack_timeout.value_or(Duration::max()));
  }
  void repeat_probe(PacketBatch& batch, Time now);
  Fault take_probe_answer(const TransportHeaders& header, Psn psn);
  std::uint32_t packets_in(const SendRequest& request) const;
  bool may_send(const SendRequest& request, std::uint32_t packets) const;
  TransportHeaders header_for(const SendRequest& request, std::uint32_t offset,
                              std::uint32_t bytes) const;
  bool send_packet(PacketBatch& batch, SendRequest& request, Time now);

  Fault take_response(const Packet& packet, Psn psn, Time now);
  bool is_repeated_nak(std::uint8_t syndrome, Time now) const;
  Fault take_nak(std::uint8_t syndrome, Psn psn, Time now);
  void acknowledge_before(Psn psn, Time now);
  void advance_to(Psn psn, Time now);
  void retire();
  void recover(Time now);
  void go_back();
  void fail_request(Psn psn, HRESULT status);

  SendQueue& sends_;
  QpAttributes attributes_;
  Congestion congestion_;

  // oldest_start_ <= unacknowledged_ <= next_ <= unsent_
  Psn oldest_start_;  // The first packet of the oldest request.
  Psn unacknowledged_;
  Psn next_;
  Psn unsent_;
  std::uint32_t current_ = 0;  // The request that next_ is in, and its first packet.
  Psn current_start_;
  SlotRing<Psn> read_ends_{kMaxReadsInFlight};  // The end PSNs of the Read pieces before next_.

  Time deadline_ = kNever;
  Time expires_at_ = kNever;
  Time went_back_at_ = kNever;  // When we last resent, or kNever if there has been progress since.
  bool probe_has_psn_ = false;
  bool has_timed_out_ = false;  // The last resend was for a timeout.
  bool awaits_rnr_timer_ = false;
  std::uint8_t rnr_naks_ = 0;
};

}  // namespace ndverbs::soft::roce
