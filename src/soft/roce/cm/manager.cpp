// What the client's calls and the clock make the manager do.
#include <algorithm>

#include "soft/roce/cm/state.hpp"

namespace ndverbs::soft::roce {
namespace cm {
namespace {

constexpr Duration kFirstResendWait = std::chrono::milliseconds(100);
constexpr Duration kLastResendWait = std::chrono::seconds(2);

// Copies all but the private data, whose copy would allocate.
CmParams numbers_of(const CmParams& ours) noexcept {
  return {ours.qpn,
          ours.first_psn,
          ours.responder_resources,
          ours.initiator_depth,
          ours.rnr_retry_count,
          ours.ack_timeout,
          ours.retry_count,
          ours.traffic_class,
          ours.mtu};
}

}  // namespace
}  // namespace cm

ConnectionManager::State::State(Host& owner, Duration longest_wait,
                                std::function<std::uint32_t()> source)
    : host(owner), timeout(longest_wait), random(std::move(source)), guid(random()) {
  guid = guid << 32U | random();
}

ConnectionManager::Id ConnectionManager::State::unused_id() {
  Id id = random();
  while (id == 0 || table.find(id) != nullptr) ++id;
  return id;
}

cm::Message ConnectionManager::State::message_for(const cm::Entry& entry,
                                                  cm::Kind kind) const noexcept {
  return {kind, entry.transaction, entry.id, entry.peer_id, guid};
}

void ConnectionManager::State::send(cm::Entry& entry, const cm::Message& message,
                                    ConstBytes data) noexcept {
  entry.last_kind = message.kind;
  entry.last = cm::encode(message, data, entry.path);
  host.send(entry.path, entry.last);
}

void ConnectionManager::State::await_answer(cm::Entry& entry, cm::Phase phase, Time now) noexcept {
  entry.phase = phase;
  entry.resend_wait = cm::kFirstResendWait;
  entry.expires_at = now + timeout;
  table.set_deadline(entry, std::min(now + entry.resend_wait, entry.expires_at));
}

void ConnectionManager::State::stop_timer(cm::Entry& entry, cm::Phase phase) noexcept {
  entry.phase = phase;
  table.set_deadline(entry, kNever);
}

void ConnectionManager::State::send_rej(cm::Entry& entry, cm::Reason reason,
                                        ConstBytes data) noexcept {
  cm::Message rejection = message_for(entry, cm::Kind::kRej);
  rejection.reason = reason;
  if (entry.phase == cm::Phase::kRequested) rejection.subject = cm::Subject::kReq;
  if (entry.phase == cm::Phase::kReplied) rejection.subject = cm::Subject::kRep;
  stop_timer(entry, cm::Phase::kClosed);
  send(entry, rejection, data);
}

void ConnectionManager::State::establish(cm::Entry& entry) noexcept {
  stop_timer(entry, cm::Phase::kEstablished);
  if (entry.observer != nullptr) entry.observer->on_established();
}

void ConnectionManager::State::close(cm::Entry& entry, HRESULT cause,
                                     ConnParams rejection) noexcept {
  stop_timer(entry, cm::Phase::kClosed);
  if (entry.observer != nullptr) entry.observer->on_closed(cause, std::move(rejection));
}

void ConnectionManager::State::finish_disconnect(cm::Entry& entry, Time now) noexcept {
  --closing_connections;
  table.enter_time_wait(entry, now + timeout);
}

void ConnectionManager::State::on_due(cm::Entry& entry, Time now) noexcept {
  if (now < entry.expires_at) {
    entry.resend_wait = std::min(2 * entry.resend_wait, cm::kLastResendWait);
    table.set_deadline(entry, std::min(now + entry.resend_wait, entry.expires_at));
    host.send(entry.path, entry.last);
  } else if (entry.phase == cm::Phase::kDisconnecting) {
    finish_disconnect(entry, now);
  } else {
    send_rej(entry, cm::Reason::kTimeout);
    close(entry, spi::kIoTimeout);
  }
}

ConnectionManager::ConnectionManager(Host& host, Duration timeout,
                                     std::function<std::uint32_t()> random)
    : state_(std::make_unique<State>(host, timeout, std::move(random))) {}

ConnectionManager::~ConnectionManager() = default;

Time ConnectionManager::deadline() const noexcept { return state_->table.next_deadline(); }

void ConnectionManager::on_deadline(Time now) noexcept {
  while (cm::Entry* const entry = state_->table.due(now)) state_->on_due(*entry, now);
}

// A manager must answer a DREQ for a connection that it does not know. The probe is a DREQ for
// queue pair 0, which no connection has.
void ConnectionManager::probe(const Path& hosts) noexcept {
  const Id id = state_->unused_id();
  const cm::Message request{.kind = cm::Kind::kDreq, .transaction = id, .sender_id = id};
  state_->host.send(hosts, cm::encode(request, {}, hosts));
}

bool ConnectionManager::has_closing_connections() const noexcept {
  return state_->closing_connections != 0;
}

ConnectionManager::Id ConnectionManager::connect(const Path& path, const CmParams& ours,
                                                 Observer& observer, Time now) {
  const Id id = state_->unused_id();
  cm::Entry& entry = state_->table.add({.id = id,
                                        .path = path,
                                        .phase = cm::Phase::kRequesting,
                                        .observer = &observer,
                                        .transaction = id,
                                        .qpn = ours.qpn});
  cm::Message request = state_->message_for(entry, cm::Kind::kReq);
  request.params = cm::numbers_of(ours);
  state_->await_answer(entry, cm::Phase::kRequesting, now);
  state_->send(entry, request, ours.private_data);
  return id;
}

void ConnectionManager::observe(Id id, Observer& observer) noexcept {
  if (cm::Entry* const entry = state_->table.find(id)) entry->observer = &observer;
}

void ConnectionManager::accept(Id id, const CmParams& ours, Time now) noexcept {
  cm::Entry* const entry = state_->table.find(id);
  if (entry == nullptr || entry->phase != cm::Phase::kRequested) return;
  entry->qpn = ours.qpn;
  cm::Message reply = state_->message_for(*entry, cm::Kind::kRep);
  reply.params = cm::numbers_of(ours);
  state_->await_answer(*entry, cm::Phase::kAccepted, now);
  state_->send(*entry, reply, ours.private_data);
}

void ConnectionManager::complete(Id id) noexcept {
  cm::Entry* const entry = state_->table.find(id);
  if (entry == nullptr || entry->phase != cm::Phase::kReplied) return;
  state_->send(*entry, state_->message_for(*entry, cm::Kind::kRtu));
  state_->establish(*entry);
}

void ConnectionManager::reject(Id id, ConstBytes private_data) noexcept {
  cm::Entry* const entry = state_->table.find(id);
  if (entry != nullptr &&
      (entry->phase == cm::Phase::kRequested || entry->phase == cm::Phase::kReplied)) {
    state_->send_rej(*entry, cm::Reason::kConsumer, private_data);
  }
}

void ConnectionManager::reject_mtu(Id id, Time now) noexcept {
  state_->send_rej(*state_->table.find(id), cm::Reason::kBadMtu);
  release(id, now);
}

void ConnectionManager::on_first_packet(Id id) noexcept {
  cm::Entry* const entry = state_->table.find(id);
  if (entry != nullptr && entry->phase == cm::Phase::kAccepted) state_->establish(*entry);
}

void ConnectionManager::release(Id id, Time now) noexcept {
  cm::Entry* const entry = state_->table.find(id);
  if (entry == nullptr || entry->phase > cm::Phase::kClosed) return;
  entry->observer = nullptr;
  if (entry->phase == cm::Phase::kEstablished) {
    cm::Message request = state_->message_for(*entry, cm::Kind::kDreq);
    request.transaction = std::uint64_t{1} << 32U | id;
    request.params.qpn = entry->peer_qpn;
    ++state_->closing_connections;
    state_->await_answer(*entry, cm::Phase::kDisconnecting, now);
    state_->send(*entry, request);
    return;
  }
  if (entry->phase != cm::Phase::kClosed) {
    // Only a REJ for kTimeout can find a peer whose id we have not learnt.
    const bool unanswered = entry->phase == cm::Phase::kRequesting;
    state_->send_rej(*entry, unanswered ? cm::Reason::kTimeout : cm::Reason::kConsumer);
  }
  state_->table.enter_time_wait(*entry, now + state_->timeout);
}

}  // namespace ndverbs::soft::roce
