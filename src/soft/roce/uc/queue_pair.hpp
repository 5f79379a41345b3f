#pragma once

#include "soft/queues/work_queues.hpp"
#include "soft/roce/packet_batch.hpp"
#include "soft/time.hpp"

namespace ndverbs::soft::roce {

// An unreliable connection (UC): Sends and Writes with no acknowledgement. A message that loses a
// packet is dropped. It does no I/O and reads no clock.
class UcQueuePair {
 public:
  UcQueuePair(WorkQueues& queues, const spi::ReceiveAttributes& attributes);

  void start_sending(Psn first_psn) { next_psn_ = first_psn; }
  void allow_writes(bool allowed) { allows_writes_ = allowed; }

  void receive(const Packet& packet);
  // More packets may be waiting if this leaves `batch` full.
  void fill(PacketBatch& batch, Time now);
  // When fill() will have packets that it is holding back.
  Time deadline() const { return queues_.sends().size() != 0 ? pace_renewal_ : kNever; }
  // A request or receive of ours has failed, which ends the connection.
  bool has_failed() const { return has_failed_; }

 private:
  bool take_send(const Packet& packet);
  bool take_write(const Packet& packet);

  WorkQueues& queues_;
  std::uint32_t peer_qpn_;
  std::uint32_t mtu_;
  bool allows_writes_ = false;
  bool has_failed_ = false;

  Psn next_psn_ = 0;
  std::uint32_t sent_ = 0;       // Bytes of the oldest request.
  std::uint32_t allowance_ = 0;  // Bytes until pace_renewal_.
  Time pace_renewal_{};

  Psn expected_psn_ = 0;
  std::optional<TransportHeaders> message_;  // The headers of the arriving message's first packet.
  std::uint32_t received_ = 0;
};

}  // namespace ndverbs::soft::roce
