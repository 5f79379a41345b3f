#include "soft/roce/rc/requester.hpp"

#include <algorithm>

#include "soft/roce/messages.hpp"
#include "soft/roce/timeouts.hpp"

namespace ndverbs::soft::roce {

Requester::Requester(SendQueue& sends, const QpAttributes& attributes)
    : sends_(sends),
      attributes_(attributes),
      oldest_start_(kPsnOrigin + attributes.first_psn),
      unacknowledged_(oldest_start_),
      next_(oldest_start_),
      unsent_(oldest_start_),
      current_start_(oldest_start_) {}

void Requester::configure(std::uint32_t first_psn, std::uint32_t ord, std::uint8_t rnr_retries,
                          Duration timeout) {
  oldest_start_ = unacknowledged_ = next_ = unsent_ = current_start_ = kPsnOrigin + first_psn;
  attributes_.ord = ord;
  attributes_.rnr_retries = rnr_retries;
  attributes_.timeout = timeout;
}

Fault Requester::fill(PacketBatch& batch, Time now) {
  if (probe_has_psn_) [[unlikely]] {
    repeat_probe(batch, now);
    return Fault::kNone;
  }
  while (!awaits_rnr_timer_ && current_ < sends_.size() && !batch.full()) {
    SendRequest& request = sends_[current_];
    if (request.type == spi::RequestType::kRead && attributes_.ord == 0) {
      request.status = spi::kDataError;
    }
    if (request.status != spi::kSuccess) break;
    if (!request.is_local() && !send_packet(batch, request, now)) break;
    if (next_ == current_start_ + packets_in(request)) {
      ++current_;
      current_start_ = next_;
    }
  }
  retire();
  if (deadline_ == kNever && unacknowledged_ < next_) {
    deadline_ = now + resend_wait();
    expires_at_ = std::min(expires_at_, now + timeout());
  }
  // A failed request waits for those before it, so that they end as they would have.
  return sends_.size() > 0 && sends_[0].status != spi::kSuccess ? Fault::kLocalFailure
                                                                : Fault::kNone;
}

Fault Requester::receive(const Packet& packet, Time now) {
  const Psn psn = widen(packet.header.psn, unacknowledged_);
  if (probe_has_psn_) [[unlikely]]
    return take_probe_answer(packet.header, psn);
  if (psn < unacknowledged_ || psn >= unsent_) return Fault::kNone;
  if (packet.header.operation != Operation::kAcknowledge) return take_response(packet, psn, now);
  if ((packet.header.syndrome & kSyndromeKindMask) != 0) {
    return take_nak(packet.header.syndrome, psn, now);
  }
  acknowledge_before(psn + 1, now);
  // The ACK is for a PSN beyond an unanswered Read, whose response must therefore be lost.
  if (unacknowledged_ <= psn && went_back_at_ == kNever) recover(now);
  return Fault::kNone;
}

Fault Requester::on_deadline(Time now) {
  deadline_ = kNever;
  if (std::exchange(awaits_rnr_timer_, false)) return Fault::kNone;
  if (now >= expires_at_) return Fault::kNoProgress;
  if (!probe_has_psn_ && congestion_.is_measured()) {
    recover(now);
  } else if (!probe_has_psn_) {
    go_back();
    went_back_at_ = now;
  }
  has_timed_out_ = true;
  congestion_.on_timeout();
  return Fault::kNone;
}

TransportHeaders Requester::probe() const {
  return {.operation = Operation::kWrite,
          .ack_request = true,
          .qpn = attributes_.peer_qpn,
          .psn = probe_has_psn_ ? unacknowledged_ : unacknowledged_ - 1};
}

// The client's requests wait until the probe's PSN is acknowledged, so while there are any the
// probe is resent as quickly as a request.
void Requester::repeat_probe(PacketBatch& batch, Time now) {
  if (sends_.size() == 0 || deadline_ != kNever || batch.full()) return;
  batch.add(probe());
  deadline_ = now + resend_wait();
}

Fault Requester::take_probe_answer(const TransportHeaders& header, Psn psn) {
  if (header.operation != Operation::kAcknowledge || psn != unacknowledged_) return Fault::kNone;
  if (header.syndrome > kSequenceError) return Fault::kRemoteInvalidRequest;
  if ((header.syndrome & kSyndromeKindMask) != 0) return Fault::kNone;
  probe_has_psn_ = false;
  oldest_start_ = unacknowledged_ = next_ = unsent_ = current_start_ = psn + 1;
  deadline_ = kNever;
  return Fault::kNone;
}

std::uint32_t Requester::packets_in(const SendRequest& request) const {
  return request.is_local() ? 0 : packets_for(request.length, attributes_.mtu);
}

bool Requester::may_send(const SendRequest& request, std::uint32_t packets) const {
  if (request.has(spi::kOpReadFence) && next_ == current_start_ && !read_ends_.empty())
    return false;
  if (request.type == spi::RequestType::kRead && read_ends_.size() >= attributes_.ord) {
    return false;
  }
  return next_ == unacknowledged_ || next_ + packets <= unacknowledged_ + congestion_.window();
}

TransportHeaders Requester::header_for(const SendRequest& request, std::uint32_t offset,
                                       std::uint32_t bytes) const {
  if (request.type == spi::RequestType::kRead) {
    TransportHeaders header{.operation = Operation::kReadRequest,
                            .qpn = attributes_.peer_qpn,
                            .psn = next_,
                            .address = request.remote_address + offset,
                            .key = request.remote_key,
                            .length = bytes};
    if (const spi::Atomic& atomic = request.atomic; atomic.kind != spi::AtomicKind::kNone) {
      const bool adds = atomic.kind == spi::AtomicKind::kFetchAdd;
      header.operation = adds ? Operation::kFetchAdd : Operation::kCompareSwap;
      header.ack_request = true;
      header.value = adds ? atomic.compare_add : atomic.swap;
      header.compare = adds ? 0 : atomic.compare_add;
    }
    return header;
  }
  TransportHeaders header = message_header(request, offset, bytes);
  header.qpn = attributes_.peer_qpn;
  header.psn = next_;
  // Asking for several ACKs in each window keeps it moving, and lets one of them be lost.
  const std::uint32_t window = congestion_.window();
  const Psn interval = window < 64 ? 4 : 16;
  header.ack_request =
      header.last || next_ % interval == 0 || next_ + 1 == unacknowledged_ + window;
  return header;
}

// False if the packet cannot be sent yet, or the request has failed.
bool Requester::send_packet(PacketBatch& batch, SendRequest& request, Time now) {
  const auto index = static_cast<std::uint32_t>(next_ - current_start_);
  const bool is_read = request.type == spi::RequestType::kRead;
  // A piece that is asked for again must end where it did before, or the peer would not know it.
  const std::uint32_t packets =
      is_read ? std::min(kReadPiecePackets - index % kReadPiecePackets, packets_in(request) - index)
              : 1;
  if (!may_send(request, packets)) return false;

  const std::uint32_t offset = index * attributes_.mtu;
  const std::uint32_t bytes = std::min(packets * attributes_.mtu, request.length - offset);
  const TransportHeaders header = header_for(request, offset, bytes);
  if (!sends_.read(request, offset, batch.begin(header, is_read ? 0 : bytes))) return false;
  batch.commit();

  if (next_ == unsent_ && (is_read || header.ack_request)) congestion_.time(next_, now);
  next_ += packets;
  unsent_ = std::max(unsent_, next_);
  if (is_read) read_ends_.push(next_);
  return true;
}

// Only the PSN places a response: a peer that starts again marks a middle packet as First.
Fault Requester::take_response(const Packet& packet, Psn psn, Time now) {
  acknowledge_before(psn, now);
  if (psn != unacknowledged_) {
    if (went_back_at_ == kNever) recover(now);
    return Fault::kNone;
  }
  SendRequest& request = sends_[0];
  const auto offset = static_cast<std::uint32_t>(psn - oldest_start_) * attributes_.mtu;
  // An atomic's old value goes to its buffers in the host's byte order.
  const bool answers_atomic = packet.header.operation == Operation::kAtomicAcknowledge;
  const ConstBytes data =
      answers_atomic ? std::as_bytes(std::span(&packet.header.value, 1)) : packet.payload;
  if (request.type != spi::RequestType::kRead ||
      answers_atomic != (request.atomic.kind != spi::AtomicKind::kNone) ||
      data.size() != std::min(attributes_.mtu, request.length - offset)) {
    request.status = spi::kDataError;
    return Fault::kBadResponse;
  }
  if (!sends_.write(request, offset, data)) return Fault::kLocalFailure;
  advance_to(psn + 1, now);
  return Fault::kNone;
}

// Our responder repeats a NAK that seems to have had no effect, as an RNR NAK with the shortest
// timer. On a long path that comes before the resent packets can have arrived. The test is narrow,
// since to ignore a real RNR NAK costs a timeout.
bool Requester::is_repeated_nak(std::uint8_t syndrome, Time now) const {
  if (syndrome != (kRnrNak | rnr_timer_code({})) || has_timed_out_ || went_back_at_ == kNever)
    return false;
  const Duration since = now - went_back_at_;
  return since >= kNakRepeatWait * 3 / 4 && since < congestion_.earliest_answer();
}

Fault Requester::take_nak(std::uint8_t syndrome, Psn psn, Time now) {
  acknowledge_before(psn, now);
  if (syndrome == kSequenceError) {
    // Each NAK puts the deadline off, so check here that a stream of them is not hiding a timeout.
    if (now >= expires_at_) return Fault::kNoProgress;
    // A NAK that comes too soon to be an answer to our last resend is a duplicate.
    const Duration soonest = std::max(congestion_.round_trip() / 2, congestion_.earliest_answer());
    if (went_back_at_ == kNever || now - went_back_at_ >= soonest) recover(now);
    return Fault::kNone;
  }
  if ((syndrome & kSyndromeKindMask) != kRnrNak) {
    fail_request(psn, syndrome == kAccessError ? spi::kAccessViolation : spi::kDataError);
    return syndrome == kAccessError ? Fault::kRemoteAccessError : Fault::kRemoteInvalidRequest;
  }
  if (awaits_rnr_timer_ || is_repeated_nak(syndrome, now)) return Fault::kNone;
  if (attributes_.rnr_retries != kEndlessRetries && rnr_naks_++ == attributes_.rnr_retries) {
    fail_request(psn, attributes_.is_by_hand ? spi::kRnrRetryExceeded : spi::kIoTimeout);
    return Fault::kRnrRetryExceeded;
  }
  recover(now);
  awaits_rnr_timer_ = true;
  deadline_ = now + rnr_timer(syndrome & kSyndromeValueMask);
  expires_at_ = kNever;
  return Fault::kNone;
}

// Stops at a Read or an atomic, which only its response can acknowledge.
void Requester::acknowledge_before(Psn psn, Time now) {
  while (unacknowledged_ < psn && sends_[0].type != spi::RequestType::kRead &&
         sends_[0].status == spi::kSuccess) {
    advance_to(std::min(psn, oldest_start_ + packets_in(sends_[0])), now);
  }
}

// `psn` is inside the oldest request, or just past it.
void Requester::advance_to(Psn psn, Time now) {
  congestion_.on_acknowledged(static_cast<std::uint32_t>(psn - unacknowledged_), psn, now);
  unacknowledged_ = psn;
  while (!read_ends_.empty() && read_ends_[0] <= psn) read_ends_.pop();
  retire();
  if (next_ < psn) go_back();

  went_back_at_ = kNever;
  awaits_rnr_timer_ = false;
  rnr_naks_ = 0;
  deadline_ = psn < next_ ? now + resend_wait() : kNever;
  expires_at_ = psn < unsent_ ? now + timeout() : kNever;
}

void Requester::retire() {
  while (sends_.size() > 0 && sends_[0].status == spi::kSuccess &&
         oldest_start_ + packets_in(sends_[0]) <= unacknowledged_) {
    oldest_start_ += packets_in(sends_[0]);
    sends_.complete_oldest();
    if (current_ > 0) {
      --current_;
    } else {
      current_start_ = oldest_start_;
    }
  }
}

void Requester::recover(Time now) {
  if (awaits_rnr_timer_) return;
  slow_down();
  go_back();
  went_back_at_ = now;
  has_timed_out_ = false;
  deadline_ = kNever;
}

void Requester::go_back() {
  next_ = unacknowledged_;
  current_ = 0;
  current_start_ = oldest_start_;
  while (!read_ends_.empty()) read_ends_.pop();
}

void Requester::fail_request(Psn psn, HRESULT status) {
  Psn end = oldest_start_;
  for (std::uint32_t position = 0; position < sends_.size(); ++position) {
    end += packets_in(sends_[position]);
    if (psn < end) {
      sends_[position].status = status;
      return;
    }
  }
}

}  // namespace ndverbs::soft::roce
