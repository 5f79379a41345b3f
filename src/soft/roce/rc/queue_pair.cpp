#include "soft/roce/rc/queue_pair.hpp"

#include <algorithm>

namespace ndverbs::soft::roce {

// A stopped peer is waited for this many times our patience. There is a limit because a host whose
// connection manager ignores probes looks the same after it has lost the connection.
constexpr int kLongestStop = 60;
// So many probes are duplicates, and the later ones new requests.
constexpr int kDuplicateProbes = 3;
// As cards pace their own.
constexpr Duration kShortestCnpInterval = std::chrono::microseconds(50);

Connection::Connection(WorkQueues& queues, const Terms& terms, Time now)
    : requester_(queues.sends(), terms),
      responder_(queues, terms),
      peer_queue_pair_(terms.peer_queue_pair),
      patience_(terms.patience),
      heard_at_(now) {}

void Connection::receive(const Packet& packet, Time now) {
  if (fault_ != Fault::kNone) return;
  heard_at_ = now;
  cnp_due_ = cnp_due_ || packet.congestion_experienced;
  const Operation operation = packet.header.operation;
  if (operation == Operation::kAcknowledge || operation == Operation::kReadResponse) {
    note(requester_.receive(packet, now));
  } else if (operation == Operation::kCongestionNotice) {
    requester_.slow_down();
  } else {
    note(responder_.receive(packet, now));
  }
}

// Even after a fault, the peer's earlier Reads get their responses.
void Connection::fill(Outbox& outbox, Time now) {
  if (std::exchange(probe_due_, false)) outbox.add(requester_.probe());
  if (responder_.gap().take_overrun() || cnp_due_) [[unlikely]]
    send_cnp(outbox, now);
  note(responder_.fill(outbox, now));
  if (sending_ && fault_ == Fault::kNone) note(requester_.fill(outbox, now));
}

void Connection::send_cnp(Outbox& outbox, Time now) {
  cnp_due_ = false;
  if (now < next_cnp_at_) return;
  next_cnp_at_ = now + kShortestCnpInterval;
  const Header header{.operation = Operation::kCongestionNotice, .queue_pair = peer_queue_pair_};
  std::ranges::fill(outbox.begin(header, kCnpReservedBytes), std::byte{0});
  outbox.commit();
}

Time Connection::probe_deadline() const {
  return std::max(heard_at_ + patience_ / 2, probed_at_ + probe_interval(patience_));
}

Time Connection::deadline() const {
  return std::min({requester_.deadline(), responder_.deadline(), probe_deadline()});
}

bool Connection::is_unanswered(Time now) const {
  return probed_at_ > heard_at_ && now >= probe_deadline();
}

void Connection::on_peer_stopped(Time seen) {
  if (seen <= std::max(heard_at_, seen_stopped_at_) || seen > heard_at_ + kLongestStop * patience_)
    return;
  seen_stopped_at_ = seen;
  requester_.renew_patience(seen);
}

void Connection::on_deadline(Time now) {
  // A call this late means that our own process stood still, which is no fault of the peer's.
  if (now > std::min(requester_.deadline(), probe_deadline()) + requester_.patience() / 4) {
    heard_at_ = now;
    requester_.renew_patience(now);
  }
  // A request gets all the time that the program's ACK timeout allows it.
  const Duration allowed =
      requester_.awaits_ack() ? std::max(patience_, requester_.patience()) : patience_;
  if (now >= std::max(heard_at_, seen_stopped_at_) + allowed) note(Fault::kPeerSilent);
  if (now >= probe_deadline()) {
    unanswered_probes_ = probed_at_ > heard_at_ ? unanswered_probes_ + 1 : 0;
    if (unanswered_probes_ >= kDuplicateProbes) requester_.give_probe_a_psn();
    probe_due_ = true;
    probed_at_ = now;
  }
  responder_.gap().on_deadline(now);
  if (now < requester_.deadline()) return;
  const Fault fault = requester_.on_deadline(now);
  // The path is to blame only if the peer answers our probes, which are short.
  const bool silent = now > heard_at_ + requester_.patience() * 3 / 4;
  note(fault == Fault::kNoProgress && silent ? Fault::kPeerSilent : fault);
}

void Connection::note(Fault fault) {
  if (fault == Fault::kNone || fault_ != Fault::kNone) return;
  fault_ = fault;
  if (fault == Fault::kPeerSilent || fault == Fault::kNoProgress) {
    requester_.blame_oldest(spi::kIoTimeout);
  }
}

std::string_view describe(Fault fault) {
  switch (fault) {
    case Fault::kNone:
    case Fault::kLocalFailure: break;
    case Fault::kMessageTooLong: return "a message was longer than its receive";
    case Fault::kAccessRefused: return "the peer's read or write had a bad key, range or right";
    case Fault::kBadRequest: return "the peer's request was malformed or unsupported";
    case Fault::kBadResponse: return "a response did not match its read";
    case Fault::kPeerRefusedAccess: return "the peer refused a key, range or right";
    case Fault::kPeerRefusedRequest:
      return "the peer refused a request, as it does a message longer than its receive";
    case Fault::kPeerNotReady: return "the peer had no receive, and allows no more retries";
    case Fault::kPeerSilent: return "the peer has stopped answering";
    case Fault::kNoProgress: return "packets are not getting through";
  }
  return "a local request failed";
}

}  // namespace ndverbs::soft::roce
