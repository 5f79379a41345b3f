#include "soft/roce/rc/queue_pair.hpp"

#include <algorithm>

namespace ndverbs::soft::roce {

// A stopped peer is waited for this many times the timeout. There is a limit because a host whose
// connection manager ignores probes looks the same after it has lost the connection.
constexpr int kLongestStop = 60;
// The first probes are duplicates. After this many go unanswered, a probe is a new request.
constexpr int kDuplicateProbes = 3;
// Cards limit their CNPs to this rate too.
constexpr Duration kShortestCnpInterval = std::chrono::microseconds(50);

RcQueuePair::RcQueuePair(WorkQueues& queues, const QpAttributes& attributes, Time now)
    : requester_(queues.sends(), attributes),
      responder_(queues, attributes),
      peer_qpn_(attributes.peer_qpn),
      timeout_(attributes.timeout),
      heard_at_(now),
      probes_(!attributes.is_by_hand) {}

void RcQueuePair::receive(const Packet& packet, Time now) {
  if (fault_ != Fault::kNone) return;
  heard_at_ = now;
  cnp_due_ = cnp_due_ || packet.congestion_experienced;
  const Operation operation = packet.header.operation;
  if (operation == Operation::kAcknowledge || operation == Operation::kReadResponse ||
      operation == Operation::kAtomicAcknowledge) {
    note(requester_.receive(packet, now));
  } else if (operation == Operation::kCnp) {
    requester_.slow_down();
  } else {
    note(responder_.receive(packet, now));
  }
}

// Even after a fault, the peer's earlier Reads get their responses.
void RcQueuePair::fill(PacketBatch& batch, Time now) {
  if (std::exchange(probe_due_, false)) batch.add(requester_.probe());
  if (responder_.gap().take_overrun() || cnp_due_) [[unlikely]]
    send_cnp(batch, now);
  note(responder_.fill(batch, now));
  if (sending_ && fault_ == Fault::kNone) note(requester_.fill(batch, now));
}

void RcQueuePair::send_cnp(PacketBatch& batch, Time now) {
  cnp_due_ = false;
  if (now < next_cnp_at_) return;
  next_cnp_at_ = now + kShortestCnpInterval;
  const TransportHeaders header{.operation = Operation::kCnp, .qpn = peer_qpn_};
  std::ranges::fill(batch.begin(header, kCnpReservedBytes), std::byte{0});
  batch.commit();
}

Time RcQueuePair::probe_deadline() const {
  if (!probes_) return kNever;
  return std::max(heard_at_ + timeout_ / 2, probed_at_ + probe_interval(timeout_));
}

Time RcQueuePair::deadline() const {
  return std::min({requester_.deadline(), responder_.deadline(), probe_deadline()});
}

bool RcQueuePair::is_unanswered(Time now) const {
  return probed_at_ > heard_at_ && now >= probe_deadline();
}

void RcQueuePair::on_peer_stopped(Time seen) {
  if (seen <= std::max(heard_at_, seen_stopped_at_) || seen > heard_at_ + kLongestStop * timeout_)
    return;
  seen_stopped_at_ = seen;
  requester_.restart_timeout(seen);
}

void RcQueuePair::watch_peer(Time now) {
  // A request gets all the time that the program's ACK timeout allows it.
  const Duration allowed =
      requester_.awaits_ack() ? std::max(timeout_, requester_.timeout()) : timeout_;
  if (now >= std::max(heard_at_, seen_stopped_at_) + allowed) note(Fault::kPeerSilent);
  if (now >= probe_deadline()) {
    unanswered_probes_ = probed_at_ > heard_at_ ? unanswered_probes_ + 1 : 0;
    if (unanswered_probes_ >= kDuplicateProbes) requester_.give_probe_a_psn();
    probe_due_ = true;
    probed_at_ = now;
  }
}

void RcQueuePair::on_deadline(Time now) {
  // A call this late means that our own process stood still, which is no fault of the peer's.
  if (now - requester_.timeout() / 4 > std::min(requester_.deadline(), probe_deadline())) {
    heard_at_ = now;
    requester_.restart_timeout(now);
  }
  if (probes_) watch_peer(now);
  responder_.gap().on_deadline(now);
  if (now < requester_.deadline()) return;
  const Fault fault = requester_.on_deadline(now);
  // The path is to blame only if the peer answers our probes, which are short.
  const bool silent = now > heard_at_ + requester_.timeout() * 3 / 4;
  note(fault == Fault::kNoProgress && silent ? Fault::kPeerSilent : fault);
}

void RcQueuePair::note(Fault fault) {
  if (fault == Fault::kNone || fault_ != Fault::kNone) return;
  fault_ = fault;
  if (fault == Fault::kPeerSilent || fault == Fault::kNoProgress) {
    requester_.fail_oldest_request(spi::kIoTimeout);
  }
}

std::string_view describe(Fault fault) {
  switch (fault) {
    case Fault::kNone:
    case Fault::kLocalFailure: break;
    case Fault::kMessageTooLong: return "a message was longer than its receive";
    case Fault::kAccessViolation: return "the peer's read or write had a bad key, range or right";
    case Fault::kBadRequest: return "the peer's request was malformed or unsupported";
    case Fault::kBadResponse: return "a response did not match its read";
    case Fault::kRemoteAccessError: return "the peer denied access for a bad key, range or right";
    case Fault::kRemoteInvalidRequest:
      return "the peer NAKed a request, as it does a message longer than its receive, an "
             "unaligned atomic, or what its queue pair's access flags forbid";
    case Fault::kRnrRetryExceeded: return "the peer had no receive, and allows no more retries";
    case Fault::kPeerSilent: return "the peer has stopped answering";
    case Fault::kNoProgress: return "packets are not getting through";
  }
  return "a local request failed";
}

}  // namespace ndverbs::soft::roce
