// What the client's calls and the clock make the manager do.
#include <algorithm>

#include "soft/roce/cm/state.hpp"

namespace ndverbs::soft::roce {
namespace cm {
namespace {

constexpr Duration kFirstResendWait = std::chrono::milliseconds(100);
constexpr Duration kLastResendWait = std::chrono::seconds(2);

// Without the private data, whose copy would allocate.
Announcement numbers_of(const Announcement& ours) noexcept {
  return {ours.queue_pair,      ours.first_psn,       ours.responder_resources,
          ours.initiator_depth, ours.rnr_retry_count, ours.ack_timeout,
          ours.retry_count,     ours.traffic_class,   ours.mtu};
}

}  // namespace
}  // namespace cm

ConnectionManager::State::State(Host& owner, Duration give_up_after,
                                std::function<std::uint32_t()> random)
    : host(owner), patience(give_up_after), draw(std::move(random)), guid(draw()) {
  guid = guid << 32U | draw();
}

ConnectionManager::Id ConnectionManager::State::unused_id() {
  Id id = draw();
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
  entry.give_up_at = now + patience;
  table.set_deadline(entry, std::min(now + entry.resend_wait, entry.give_up_at));
}

void ConnectionManager::State::rest(cm::Entry& entry, cm::Phase phase) noexcept {
  entry.phase = phase;
  table.set_deadline(entry, kNever);
}

void ConnectionManager::State::refuse(cm::Entry& entry, cm::Reason reason,
                                      ConstBytes data) noexcept {
  cm::Message rejection = message_for(entry, cm::Kind::kReject);
  rejection.reason = reason;
  if (entry.phase == cm::Phase::kRequested) rejection.subject = cm::Subject::kRequest;
  if (entry.phase == cm::Phase::kReplied) rejection.subject = cm::Subject::kReply;
  rest(entry, cm::Phase::kClosed);
  send(entry, rejection, data);
}

void ConnectionManager::State::establish(cm::Entry& entry) noexcept {
  rest(entry, cm::Phase::kEstablished);
  if (entry.observer != nullptr) entry.observer->on_established();
}

void ConnectionManager::State::close(cm::Entry& entry, HRESULT cause, Offer refusal) noexcept {
  rest(entry, cm::Phase::kClosed);
  if (entry.observer != nullptr) entry.observer->on_closed(cause, std::move(refusal));
}

void ConnectionManager::State::end_farewell(cm::Entry& entry, Time now) noexcept {
  --farewells;
  table.linger(entry, now + patience);
}

void ConnectionManager::State::on_due(cm::Entry& entry, Time now) noexcept {
  if (now < entry.give_up_at) {
    entry.resend_wait = std::min(2 * entry.resend_wait, cm::kLastResendWait);
    table.set_deadline(entry, std::min(now + entry.resend_wait, entry.give_up_at));
    host.send(entry.path, entry.last);
  } else if (entry.phase == cm::Phase::kDisconnecting) {
    end_farewell(entry, now);
  } else {
    refuse(entry, cm::Reason::kTimeout);
    close(entry, spi::kIoTimeout);
  }
}

ConnectionManager::ConnectionManager(Host& host, Duration patience,
                                     std::function<std::uint32_t()> draw)
    : state_(std::make_unique<State>(host, patience, std::move(draw))) {}

ConnectionManager::~ConnectionManager() = default;

Time ConnectionManager::deadline() const noexcept { return state_->table.next_deadline(); }

void ConnectionManager::on_deadline(Time now) noexcept {
  while (cm::Entry* const entry = state_->table.due(now)) state_->on_due(*entry, now);
}

// A manager must answer a disconnect request for a connection that it does not know. This one names
// queue pair 0, which no connection has.
void ConnectionManager::probe(const Path& hosts) noexcept {
  const Id id = state_->unused_id();
  const cm::Message request{.kind = cm::Kind::kDisconnect, .transaction = id, .sender_id = id};
  state_->host.send(hosts, cm::encode(request, {}, hosts));
}

bool ConnectionManager::has_farewells() const noexcept { return state_->farewells != 0; }

ConnectionManager::Id ConnectionManager::connect(const Path& path, const Announcement& ours,
                                                 Observer& observer, Time now) {
  const Id id = state_->unused_id();
  cm::Entry& entry = state_->table.add({.id = id,
                                        .path = path,
                                        .phase = cm::Phase::kRequesting,
                                        .observer = &observer,
                                        .transaction = id,
                                        .queue_pair = ours.queue_pair});
  cm::Message request = state_->message_for(entry, cm::Kind::kRequest);
  request.announced = cm::numbers_of(ours);
  state_->await_answer(entry, cm::Phase::kRequesting, now);
  state_->send(entry, request, ours.private_data);
  return id;
}

void ConnectionManager::observe(Id id, Observer& observer) noexcept {
  if (cm::Entry* const entry = state_->table.find(id)) entry->observer = &observer;
}

void ConnectionManager::accept(Id id, const Announcement& ours, Time now) noexcept {
  cm::Entry* const entry = state_->table.find(id);
  if (entry == nullptr || entry->phase != cm::Phase::kRequested) return;
  entry->queue_pair = ours.queue_pair;
  cm::Message reply = state_->message_for(*entry, cm::Kind::kReply);
  reply.announced = cm::numbers_of(ours);
  state_->await_answer(*entry, cm::Phase::kAccepted, now);
  state_->send(*entry, reply, ours.private_data);
}

void ConnectionManager::complete(Id id) noexcept {
  cm::Entry* const entry = state_->table.find(id);
  if (entry == nullptr || entry->phase != cm::Phase::kReplied) return;
  state_->send(*entry, state_->message_for(*entry, cm::Kind::kReady));
  state_->establish(*entry);
}

void ConnectionManager::reject(Id id, ConstBytes private_data) noexcept {
  cm::Entry* const entry = state_->table.find(id);
  if (entry != nullptr &&
      (entry->phase == cm::Phase::kRequested || entry->phase == cm::Phase::kReplied)) {
    state_->refuse(*entry, cm::Reason::kConsumer, private_data);
  }
}

void ConnectionManager::reject_mtu(Id id, Time now) noexcept {
  state_->refuse(*state_->table.find(id), cm::Reason::kBadMtu);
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
    cm::Message request = state_->message_for(*entry, cm::Kind::kDisconnect);
    request.transaction = std::uint64_t{1} << 32U | id;
    request.announced.queue_pair = entry->peer_queue_pair;
    ++state_->farewells;
    state_->await_answer(*entry, cm::Phase::kDisconnecting, now);
    state_->send(*entry, request);
    return;
  }
  if (entry->phase != cm::Phase::kClosed) {
    // Only a rejection for kTimeout can find a peer whose id we have not learnt.
    const bool unanswered = entry->phase == cm::Phase::kRequesting;
    state_->refuse(*entry, unanswered ? cm::Reason::kTimeout : cm::Reason::kConsumer);
  }
  state_->table.linger(*entry, now + state_->patience);
}

}  // namespace ndverbs::soft::roce
