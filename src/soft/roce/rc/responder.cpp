#include "soft/roce/rc/responder.hpp"

#include <algorithm>
#include <atomic>

#include "soft/queues/copy.hpp"
#include "soft/roce/messages.hpp"
#include "soft/roce/rc/requester.hpp"

namespace ndverbs::soft::roce {
namespace {

using namespace std::chrono_literals;

// The wait that an RNR NAK asks for doubles with each repeat, from 0.16 ms to 5.12 ms. A receive
// that is a little late then costs little time, and one that is very late little traffic.
constexpr std::uint8_t kShortestRnrTimer = 8;
constexpr std::uint8_t kRnrTimerDoublings = 5;
// We acknowledge this often even unasked, since a lost ACK can cost the peer its whole timeout.
constexpr std::uint32_t kAckInterval = 16;
constexpr std::uint32_t kSlowestPace = 8;

std::uint8_t syndrome_for(Fault fault) {
  if (fault == Fault::kAccessViolation) return kAccessError;
  return fault == Fault::kLocalFailure ? kOperationalError : kInvalidRequest;
}

Rights right_for(Operation operation) {
  if (is_atomic(operation)) return kRemoteAtomic;
  if (operation == Operation::kReadRequest) return kRemoteRead;
  return operation == Operation::kWrite ? kRemoteWrite : 0;
}

}  // namespace

// We ask every peer to retry without limit after an RNR NAK. A peer that did not ask the same of us
// may have no RNR retries itself, so its unexpected messages are queued instead of NAKed.
Responder::Responder(WorkQueues& queues, const QpAttributes& attributes)
    : placer_(queues.placer()),
      keys_(queues.keys()),
      keeps_late_messages_(queues.adapter_state().allows_late_receives &&
                           attributes.rnr_retries != kEndlessRetries),
      attributes_(attributes),
      expected_(kPsnOrigin + attributes.peer_first_psn),
      gap_(queues.adapter_state().allows_late_receives && !attributes.is_by_hand &&
           attributes.rnr_retries == kEndlessRetries) {}

Fault Responder::receive(const Packet& packet, Time now) {
  const TransportHeaders& header = packet.header;
  const Psn psn = widen(header.psn, expected_);
  if (psn != expected_) [[unlikely]] {
    if (psn < expected_) return on_duplicate(header, psn);
    // Packets that follow one that drew an RNR NAK need no further NAK.
    if (!last_nak_) gap_.on_later_packet(psn, expected_, now);
    return Fault::kNone;
  }
  gap_.on_expected_packet();
  if (!is_ready_for(header)) {
    send_rnr_nak();
    return Fault::kNone;
  }
  rnr_naks_ = times_unanswered_ = 0;
  awaits_receives_ = false;
  if (const Fault fault = execute(packet); fault != Fault::kNone) {
    due_ = last_nak_ = syndrome_for(fault);
    return fault;
  }
  last_nak_.reset();
  const bool is_read = header.operation == Operation::kReadRequest;
  expected_ += is_read ? packets_for(header.length, attributes_.mtu) : 1;
  if (awaits_response(header.operation)) {
    due_.reset();  // The response acknowledges all earlier packets.
  } else if (++unacknowledged_ >= kAckInterval || header.ack_request || due_) {
    due_ = kAck;
  }
  return Fault::kNone;
}

// An ACK or NAK may not overtake a Read Response, or the peer would think the response lost.
Fault Responder::fill(PacketBatch& batch, Time now) {
  for (paused_ = false; !responses_.empty() && !batch.full();) {
    paused_ = responses_[0].paced && !pace_allows(now);
    if (paused_) break;
    if (!send_response(batch)) return nak_access_error(responses_[0].psn);
  }
  if (awaits_receives_ && !placer_.is_waiting()) [[unlikely]] {
    awaits_receives_ = false;
    due_ = kSequenceError;
    last_nak_.reset();
  }
  if (gap_.is_open()) [[unlikely]] {
    if (const auto nak = gap_.take_nak()) due_ = nak;
  }
  if (due_ && responses_.empty() && !batch.full()) {
    batch.add(answer(*std::exchange(due_, std::nullopt)));
    unacknowledged_ = 0;
  }
  return Fault::kNone;
}

TransportHeaders Responder::final_ack() const {
  return answer(last_nak_ > kSequenceError ? *last_nak_ : kAck);
}

// The peer will repeat every later Read and atomic too.
void Responder::drop_responses_from(Psn psn) {
  while (!responses_.empty()) {
    const Response& newest = responses_[responses_.size() - 1];
    if (newest.psn + packets_for(newest.length, attributes_.mtu) <= psn) break;
    responses_.pop_newest();
  }
}

// An atomic must never be done twice, so one whose answer is forgotten gets none.
void Responder::repeat_atomic(Psn psn) {
  for (std::uint32_t position = atomic_answers_.size(); position-- > 0;) {
    if (atomic_answers_[position].psn != psn) continue;
    drop_responses_from(psn);
    if (!responses_.full()) responses_.push(atomic_answers_[position]);
    return;
  }
}

// A duplicate Read is simply done again.
Fault Responder::on_duplicate(const TransportHeaders& header, Psn psn) {
  if (is_atomic(header.operation)) {
    repeat_atomic(psn);
    return Fault::kNone;
  }
  if (header.operation != Operation::kReadRequest) {
    if (!due_) due_ = kAck;
    return Fault::kNone;
  }
  if (psn + packets_for(header.length, attributes_.mtu) > expected_ ||
      (allowed_ & kRemoteRead) == 0)
    return Fault::kNone;
  drop_responses_from(psn);
  const Fault fault = queue_response(header, psn);
  if (fault == Fault::kAccessViolation) return nak_access_error(psn);
  if (fault == Fault::kNone && responses_[responses_.size() - 1].paced) {
    pace_ = std::max(pace_ / 2, kSlowestPace);
    allowance_ = std::min(allowance_, pace_);
  }
  return Fault::kNone;
}

// Fails a Read whose key was valid when the request first arrived.
Fault Responder::nak_access_error(Psn psn) {
  expected_ = psn;
  last_nak_ = kAccessError;
  return Fault::kAccessViolation;
}

// Sends and Writes can wait in the unexpected queue behind a message, but a Read or atomic cannot.
bool Responder::is_ready_for(const TransportHeaders& header) const {
  if (placer_.is_waiting()) {
    return !awaits_response(header.operation) && placer_.room() > 0 &&
           (keeps_late_messages_ || !header.first);
  }
  const bool takes_receive =
      header.operation == Operation::kSend ? header.first : header.has_immediate;
  // On a shared receive queue, connections with unexpected messages take every receive as it is
  // posted. This connection gets its turn only by queueing a message too.
  return !takes_receive || placer_.has_receive() || keeps_late_messages_ ||
         placer_.receives_have_waiters();
}

// An RNR NAK may be fatal to a peer whose unexpected messages we queue, so at first it gets no
// answer. A PSN sequence NAK asks for the packet again once the unexpected queue is empty. The peer
// also repeats the packet by itself, and we send the RNR NAK before those retries run out.
void Responder::send_rnr_nak() {
  if (rnr_naks_ == 0 && !placer_.is_waiting()) placer_.count_late_message();
  last_nak_ = kRnrNak | rnr_timer_.value_or(kShortestRnrTimer + (2 * rnr_naks_));
  awaits_receives_ = keeps_late_messages_ && times_unanswered_ < attributes_.peer_retries / 2;
  if (awaits_receives_) {
    ++times_unanswered_;
    return;
  }
  due_ = last_nak_;
  if (rnr_naks_ < kRnrTimerDoublings) ++rnr_naks_;
}

bool Responder::is_in_order(const Packet& packet) const {
  const TransportHeaders& header = packet.header;
  const bool continues = message_ && message_->operation == header.operation;
  const std::size_t size = packet.payload.size();
  return (header.first ? !message_ : continues) &&
         (header.last ? size <= attributes_.mtu : size == attributes_.mtu);
}

Fault Responder::execute(const Packet& packet) {
  const TransportHeaders& header = packet.header;
  if (!is_in_order(packet) || header.operation == Operation::kUnsupportedRequest ||
      (right_for(header.operation) & ~allowed_) != 0) {
    return Fault::kBadRequest;
  }
  if (header.first) {
    message_ = header;
    received_ = 0;
  }
  if (header.last) ++msn_;
  Fault fault = Fault::kNone;
  if (header.operation == Operation::kSend) {
    fault = take_send(packet);
  } else if (header.operation == Operation::kWrite) {
    fault = take_write(packet);
  } else if (is_atomic(header.operation)) {
    fault = take_atomic(header);
  } else {
    fault = queue_response(header, expected_);
  }
  received_ += static_cast<std::uint32_t>(packet.payload.size());
  if (header.last) message_.reset();
  return fault;
}

Fault Responder::take_send(const Packet& packet) {
  if (packet.payload.size() > kMaxTransferBytes - received_) return Fault::kMessageTooLong;
  if (packet.header.first && !placer_.begin()) return placement_fault();
  if (!placer_.append(packet.payload)) return placement_fault();
  if (packet.header.last) {
    placer_.finish(receive_info_of(packet.header, ReceiveInfo::Kind::kMessageWithImmediate, 0));
  }
  return Fault::kNone;
}

// Each packet checks the whole rest of the range, so a bad Write changes nothing.
Fault Responder::take_write(const Packet& packet) {
  const std::uint32_t left = message_->length - received_;
  const std::size_t size = packet.payload.size();
  if (packet.header.last ? size != left : size >= left) return Fault::kBadRequest;
  if (size > 0) {
    const Bytes target =
        keys_.locate(message_->key, message_->address + received_, left, kRemoteWrite);
    if (target.empty()) return Fault::kAccessViolation;
    if (placer_.is_waiting()) [[unlikely]] {
      if (!placer_.defer_write(message_->key, message_->address + received_, packet.payload)) {
        return Fault::kLocalFailure;
      }
    } else if (!place_write(target.data(), packet.payload)) {
      return Fault::kAccessViolation;
    }
  }
  if (packet.header.has_immediate) {
    if (!placer_.begin()) return placement_fault();
    placer_.finish(
        receive_info_of(packet.header, ReceiveInfo::Kind::kWriteWithImmediate, message_->length));
  }
  return Fault::kNone;
}

// The processor's atomic instructions keep it atomic against the program and other processes too.
Fault Responder::take_atomic(const TransportHeaders& header) {
  if (responses_.full() || header.address % sizeof header.value != 0) return Fault::kBadRequest;
  const Bytes target = keys_.locate(header.key, header.address, sizeof header.value, kRemoteAtomic);
  std::uint64_t old = header.compare;
  const auto apply = [&] {
    const std::atomic_ref word(*reinterpret_cast<std::uint64_t*>(target.data()));
    if (header.operation == Operation::kFetchAdd) {
      old = word.fetch_add(header.value);
    } else {
      word.compare_exchange_strong(old, header.value);
    }
  };
  if (target.empty() || !os::access_pages(apply)) return Fault::kAccessViolation;
  if (atomic_answers_.full()) atomic_answers_.pop();
  responses_.push(atomic_answers_.push({.psn = expected_, .msn = msn_, .old_value = old}));
  return Fault::kNone;
}

Fault Responder::queue_response(const TransportHeaders& header, Psn psn) {
  if (responses_.full() || header.length > kMaxTransferBytes) return Fault::kBadRequest;
  if (header.length > 0 &&
      keys_.check(header.key, header.address, header.length, kRemoteRead) != Access::kGranted) {
    return Fault::kAccessViolation;
  }
  responses_.push({psn, header.address, header.key, header.length, msn_, true,
                   header.length > kReadPiecePackets * attributes_.mtu});
  return Fault::kNone;
}

Fault Responder::placement_fault() const {
  return placer_.failure() == spi::kDataOverrun ? Fault::kMessageTooLong : Fault::kLocalFailure;
}

bool Responder::pace_allows(Time now) {
  if (now >= pace_renewal_) {
    if (allowance_ == 0) pace_ = std::min(pace_ + pace_ / 32 + 1, kFastestPace);
    allowance_ = pace_;
    pace_renewal_ = now + 1ms;
  }
  if (allowance_ == 0) return false;
  --allowance_;
  return true;
}

// False if the region or its pages have gone since the request was checked.
bool Responder::send_response(PacketBatch& batch) {
  Response& response = responses_[0];
  if (response.old_value) {
    batch.add({.operation = Operation::kAtomicAcknowledge,
               .qpn = attributes_.peer_qpn,
               .psn = response.psn,
               .msn = response.msn,
               .value = *response.old_value});
    responses_.pop();
    return true;
  }
  const std::uint32_t bytes = std::min(response.length, attributes_.mtu);
  const ConstBytes source = keys_.locate(response.key, response.address, bytes, kRemoteRead);
  if (source.size() != bytes) return false;
  const TransportHeaders header{.operation = Operation::kReadResponse,
                                .first = std::exchange(response.first, false),
                                .last = bytes == response.length,
                                .qpn = attributes_.peer_qpn,
                                .psn = response.psn++,
                                .msn = response.msn};
  if (!copy_registered(batch.begin(header, bytes).data(), source)) return false;
  batch.commit();
  response.address += bytes;
  response.length -= bytes;
  if (header.last) responses_.pop();
  return true;
}

TransportHeaders Responder::answer(std::uint8_t syndrome) const {
  return {.operation = Operation::kAcknowledge,
          .syndrome = syndrome,
          .qpn = attributes_.peer_qpn,
          .psn = syndrome == kAck ? expected_ - 1 : expected_,
          .msn = msn_};
}

}  // namespace ndverbs::soft::roce
