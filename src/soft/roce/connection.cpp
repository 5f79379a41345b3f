#include "soft/roce/connection.hpp"

namespace ndverbs::soft::roce {

// In the second half of our patience.
constexpr int kProbes = 10;

Connection::Connection(WorkQueues& queues, const Terms& terms, Time now)
    : requester_(queues.sends(), terms),
      responder_(queues, terms),
      patience_(terms.patience),
      heard_at_(now) {}

void Connection::receive(const Packet& packet, Time now) {
  if (fault_ != Fault::kNone) return;
  heard_at_ = now;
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
  note(responder_.fill(outbox, now));
  if (sending_ && fault_ == Fault::kNone) note(requester_.fill(outbox, now));
}

Time Connection::deadline() const {
  const Time probe_at = std::max(heard_at_ + patience_ / 2, probed_at_ + patience_ / 2 / kProbes);
  return std::min({requester_.deadline(), responder_.deadline(), probe_at});
}

void Connection::on_deadline(Time now) {
  // Our own process may have been the one that stood still, so the peer must have been asked.
  if (now >= heard_at_ + patience_ && probed_at_ > heard_at_) note(Fault::kPeerSilent);
  if (now >= heard_at_ + patience_ / 2 && now >= probed_at_ + patience_ / 2 / kProbes) {
    probe_due_ = true;
    probed_at_ = now;
  }
  responder_.on_deadline(now);
  if (now >= requester_.deadline()) note(requester_.on_deadline(now));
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
