// What the peer's messages make the manager do.
#include <algorithm>
#include <exception>

#include "soft/roce/cm/state.hpp"

namespace ndverbs::soft::roce {
namespace cm {
namespace {

// The service timeout in our MRA: about 4.3 s, which Linux waits for each of its remaining retries.
constexpr std::uint8_t kOurServiceTimeout = 20;
// The limit on a peer's MRA, which may ask for hours: about 69 s.
constexpr std::uint8_t kMaxServiceTimeout = 24;

bool comes_from_peer(const Entry& entry, const Path& hosts, const Message& message) noexcept {
  // The REJ has no sender's id when nobody listens.
  const bool id_unknown =
      entry.peer_id == 0 || (message.kind == Kind::kRej && message.sender_id == 0);
  return entry.path.peer.same_host(hosts.peer) && entry.path.local.same_host(hosts.local) &&
         (id_unknown || message.sender_id == entry.peer_id);
}

// Only the first MRA is obeyed, so that a peer cannot keep us waiting for ever.
void on_mra(Entry& entry, const Message& message) noexcept {
  if (entry.phase != Phase::kRequesting && entry.phase != Phase::kAccepted) return;
  if (entry.has_obeyed_mra) return;
  entry.has_obeyed_mra = true;
  entry.expires_at += timeout_of_exponent(std::min(message.service_timeout, kMaxServiceTimeout));
}

}  // namespace
}  // namespace cm

bool ConnectionManager::receive(const Path& hosts, Mad mad, Time now) noexcept {
  try {
    auto message = cm::decode(mad, hosts.peer.family());
    return message && state_->receive(hosts, *message, now);
  } catch (const std::exception&) {
    return true;  // The message counts as lost, and the peer sends it again.
  }
}

bool ConnectionManager::State::receive(const Path& hosts, cm::Message& message, Time now) {
  using enum cm::Kind;
  if (message.kind == kReq) {
    on_req(hosts, message, now);
    return true;
  }
  // Datagram services are not the manager's, so a request that gets here has no listener.
  if (message.kind == kSidrRep) return false;
  if (message.kind == kSidrReq) {
    const cm::Message reply{.kind = kSidrRep,
                            .transaction = message.transaction,
                            .receiver_id = message.sender_id,
                            .service_port = message.service_port};
    host.send(hosts, cm::encode(reply, {}, hosts));
    return true;
  }
  cm::Entry* const entry = message.kind == kRej && message.receiver_id == 0
                               ? table.find(cm::peer_key(hosts.peer, message))
                               : table.find(message.receiver_id);
  if (entry == nullptr) {
    if (message.kind == kRep || message.kind == kDreq) {
      reply_without_state(hosts, message, cm::Reason::kUnknownConnection);
    }
    return true;
  }
  if (!cm::comes_from_peer(*entry, hosts, message)) return false;
  switch (message.kind) {
    case kRep: on_rep(*entry, message); break;
    case kRej: on_rej(*entry, message, now); break;
    case kMra: cm::on_mra(*entry, message); break;
    case kRtu:
      if (entry->phase == cm::Phase::kAccepted) establish(*entry);
      break;
    case kDreq: return on_dreq(*entry, message, now);
    case kDrep:
      if (entry->phase == cm::Phase::kDisconnecting) finish_disconnect(*entry, now);
      break;
    case kReq:
    case kSidrReq:
    case kSidrRep: break;
  }
  return true;
}

// Keeps no state, so a flood of these costs no memory.
void ConnectionManager::State::reply_without_state(const Path& hosts, const cm::Message& message,
                                                   cm::Reason reason) noexcept {
  using enum cm::Kind;
  const cm::Message answer{.kind = message.kind == kDreq ? kDrep : kRej,
                           .transaction = message.transaction,
                           .sender_id = message.receiver_id,
                           .receiver_id = message.sender_id,
                           .subject = message.kind == kReq ? cm::Subject::kReq : cm::Subject::kRep,
                           .reason = reason};
  host.send(hosts, cm::encode(answer, {}, hosts));
}

void ConnectionManager::State::on_req(const Path& hosts, cm::Message& request, Time now) {
  const cm::PeerKey key = cm::peer_key(hosts.peer, request);
  if (const cm::Entry* const known = table.find(key)) {
    on_duplicate(*known, cm::Subject::kReq);
    return;
  }
  if (request.reason != cm::Reason::kNone) {
    reply_without_state(hosts, request, request.reason);
    return;
  }
  const Id id = unused_id();
  const Path path{hosts.local.with_port(request.service_port),
                  hosts.peer.with_port(request.source_port)};
  cm::Entry& entry = table.add({.id = id,
                                .path = path,
                                .phase = cm::Phase::kRequested,
                                .key = key,
                                .transaction = request.transaction,
                                .peer_id = request.sender_id,
                                .peer_qpn = request.params.qpn});
  if (!host.on_request(id, path, std::move(request.params))) {
    send_rej(entry, cm::Reason::kUnknownService);
    table.enter_time_wait(entry, now + timeout);
  }
}

// The peer has repeated its REQ or REP. Resends our answer, or sends an MRA if there is none yet.
void ConnectionManager::State::on_duplicate(const cm::Entry& entry, cm::Subject subject) noexcept {
  const bool request = subject == cm::Subject::kReq;
  if (entry.phase == (request ? cm::Phase::kRequested : cm::Phase::kReplied)) {
    cm::Message mra = message_for(entry, cm::Kind::kMra);
    mra.subject = subject;
    mra.service_timeout = cm::kOurServiceTimeout;
    host.send(entry.path, cm::encode(mra, {}, entry.path));
  } else if (entry.last_kind == cm::Kind::kRej ||
             (request ? entry.phase == cm::Phase::kAccepted : entry.last_kind == cm::Kind::kRtu)) {
    host.send(entry.path, entry.last);
  }
}

void ConnectionManager::State::on_rep(cm::Entry& entry, cm::Message& reply) noexcept {
  if (entry.phase != cm::Phase::kRequesting) {
    on_duplicate(entry, cm::Subject::kRep);
    return;
  }
  entry.peer_id = reply.sender_id;
  entry.peer_qpn = reply.params.qpn;
  stop_timer(entry, cm::Phase::kReplied);
  entry.observer->on_reply(std::move(reply.params));
}

void ConnectionManager::State::on_rej(cm::Entry& entry, cm::Message& rejection, Time now) noexcept {
  // A late duplicate of our REQ was rejected, after the first had been accepted.
  if (rejection.subject == cm::Subject::kReq && entry.phase != cm::Phase::kRequesting) return;
  if (entry.phase == cm::Phase::kDisconnecting) {
    finish_disconnect(entry, now);
  } else if (entry.phase == cm::Phase::kEstablished) {
    close(entry, spi::kConnectionDisconnected);
  } else if (entry.phase < cm::Phase::kEstablished) {
    const bool for_mtu = rejection.reason == cm::Reason::kBadMtu;
    close(entry, for_mtu ? spi::kInvalidBufferSize : spi::kConnectionRefused,
          {.private_data = std::move(rejection.params.private_data),
           .reject_reason = static_cast<std::uint16_t>(rejection.reason)});
  }
}

bool ConnectionManager::State::on_dreq(cm::Entry& entry, const cm::Message& request,
                                       Time now) noexcept {
  if (request.params.qpn != entry.qpn) return false;
  reply_without_state(entry.path, request, cm::Reason::kNone);
  const Id id = entry.id;
  // Only a peer that was connected sends a DREQ, so its RTU was lost.
  if (entry.phase == cm::Phase::kAccepted) establish(entry);
  cm::Entry* const still = table.find(id);
  if (still == nullptr) return true;
  if (still->phase == cm::Phase::kDisconnecting) {
    finish_disconnect(*still, now);
  } else if (still->phase < cm::Phase::kClosed) {
    close(*still, spi::kConnectionDisconnected);
  }
  return true;
}

}  // namespace ndverbs::soft::roce
