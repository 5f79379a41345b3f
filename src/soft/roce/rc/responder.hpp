#pragma once

#include <optional>

#include "soft/queues/work_queues.hpp"
#include "soft/roce/packet_batch.hpp"
#include "soft/roce/rc/gap.hpp"
#include "soft/roce/rc/qp_attributes.hpp"

namespace ndverbs::soft::roce {

// Carries out the peer's requests, each once and in order, and answers them.
class Responder {
 public:
  Responder(WorkQueues& queues, const QpAttributes& attributes);
  // Sets what the program chooses on a queue pair that is connected by hand.
  void configure(Rights allowed, std::uint8_t rnr_timer) {
    allowed_ = allowed;
    rnr_timer_ = rnr_timer;
  }

  // After a fault, fill() gives the NAK and nothing more may be received.
  Fault receive(const Packet& packet, Time now);
  Fault fill(PacketBatch& batch, Time now);
  // The last ACK, or the NAK, for a connection that is ending.
  TransportHeaders final_ack() const;

  // Whether fill() may have something to send once a receive has been posted.
  bool awaits_receives() const { return awaits_receives_; }

  Time deadline() const { return std::min(gap_.deadline(), paused_ ? pace_renewal_ : kNever); }
  Gap& gap() { return gap_; }
  // Whether this is a request behind a gap that is already known, and so will be discarded.
  bool discards(const TransportHeaders& header) const {
    return gap_.is_open() && is_request(header.operation) &&
           widen(header.psn, expected_) > expected_;
  }

 private:
  // What is left of one Read, or the answer to one atomic.
  struct Response {
    Psn psn;
    std::uint64_t address;
    std::uint32_t key;
    std::uint32_t length;
    std::uint32_t msn;
    bool first;
    bool paced;
    std::optional<std::uint64_t> old_value;  // Set if this answers an atomic.
  };

  static constexpr std::uint32_t kFastestPace = 1024;

  Fault on_duplicate(const TransportHeaders& header, Psn psn);
  Fault nak_access_error(Psn psn);
  bool is_ready_for(const TransportHeaders& header) const;
  void send_rnr_nak();
  bool is_in_order(const Packet& packet) const;
  Fault execute(const Packet& packet);
  Fault take_send(const Packet& packet);
  Fault take_write(const Packet& packet);
  Fault take_atomic(const TransportHeaders& header);
  void repeat_atomic(Psn psn);
  void drop_responses_from(Psn psn);
  Fault queue_response(const TransportHeaders& header, Psn psn);
  Fault placement_fault() const;
  bool pace_allows(Time now);
  bool send_response(PacketBatch& batch);
  TransportHeaders answer(std::uint8_t syndrome) const;

  MessagePlacer& placer_;
  const DomainKeys& keys_;
  bool keeps_late_messages_;
  QpAttributes attributes_;
  Rights allowed_ = kRemoteRead | kRemoteWrite | kRemoteAtomic;
  std::optional<std::uint8_t> rnr_timer_;

  Psn expected_;
  std::uint32_t msn_ = 0;
  std::optional<TransportHeaders> message_;  // The headers of the arriving message's first packet.
  std::uint32_t received_ = 0;

  // The AETH syndrome of the ACK or NAK that is waiting to leave.
  std::optional<std::uint8_t> due_;
  std::uint32_t unacknowledged_ = 0;
  std::optional<std::uint8_t> last_nak_;  // Until the expected packet is accepted.
  std::uint8_t rnr_naks_ = 0;             // In a row, for the expected packet.
  std::uint8_t times_unanswered_ = 0;
  bool awaits_receives_ = false;
  Gap gap_;

  // Duplicates can briefly double the count.
  SlotRing<Response> responses_{2 * kMaxReadsInFlight};
  // The answers to the latest atomics, as many as the peer may have in flight.
  SlotRing<Response> atomic_answers_{kMaxReadsInFlight};
  // How many packets of long responses may go in each millisecond. A repeated Read halves this.
  std::uint32_t pace_ = kFastestPace / 8;
  std::uint32_t allowance_ = 0;
  Time pace_renewal_{};
  bool paused_ = false;
};

}  // namespace ndverbs::soft::roce
