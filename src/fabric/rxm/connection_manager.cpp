#include "fabric/rxm/connection_manager.hpp"

#include "base/settings.hpp"
#include "core/cm/request_limit.hpp"
#include "fabric/connection_data.hpp"
#include "rdm/handshake.hpp"

namespace ndverbs::fabric::rxm {
namespace {

using namespace std::chrono_literals;

constexpr std::chrono::milliseconds kTick = 20ms;
constexpr std::chrono::milliseconds kMaxPause = 500ms;
// The system takes 3 s to find that a host is not on the link.
constexpr std::chrono::milliseconds kSlowestRefusal = 5s;
// A short timeout must not shorten this, or a program that seldom repeats its inject never fails.
constexpr std::chrono::milliseconds kUnreportedErrorLifetime = 60s;
constexpr std::chrono::milliseconds kLinger = 5s;

void reject(core::Connector& request, rdm::RejectReason reason) {
  const rdm::RejectData data{.reason = reason};
  request.reject(FramedData(&data, sizeof data).bytes());
}

}  // namespace

// A rank that computes accepts no connection until it polls again, which may take many minutes.
ConnectionManager::Timeouts ConnectionManager::read_timeouts() {
  constexpr base::TimeRange kRange{100ms, 24h};
  const auto absent = base::time_setting("NDVERBS_RDM_TIMEOUT_MS", kRange);
  const auto silent = base::time_setting("NDVERBS_RDM_SILENCE_MS", kRange);
  return {absent.value_or(60s), silent.value_or(absent.value_or(1h))};
}

ConnectionManager::ConnectionManager(Domain& domain, rdm::Engine& engine,
                                     const os::SocketAddress& address, std::function<void()> wake)
    : wake_(std::move(wake)),
      timeouts_(read_timeouts()),
      resources_(domain, engine, wake_),
      tick_starter_(domain.adapter().dispatcher(),
                    [this](HRESULT) { ticker_.start(os::Clock::now() + kTick); }),
      ticker_(domain.adapter().dispatcher(), [this] { on_tick(); }) {
  listener_.emplace(
      address,
      [this](const core::AdapterAddress&, Request request) { on_request(std::move(request)); },
      [] { base::warn("the endpoint's adapter has been removed"); });
  address_ = listener_->address();
}

// An inject has no completion to wait for, and a close would cancel it on RoCE and InfiniBand.
ConnectionManager::~ConnectionManager() {
  listener_.reset();
  requests_.clear();
  is_closing_ = true;
  for (const auto& [address, peer] : peers_) resources_.engine.fail_queue(*peer, {FI_ECANCELED});
  const os::Deadline deadline = os::Clock::now() + kLinger;
  for (const auto& [key, connection] : connections_) {
    while (connection->has_transmits() && os::Clock::now() < deadline) {
      if (!poll()) std::this_thread::yield();
    }
  }
  while (!connections_.empty()) close(*connections_.begin()->second, {FI_ECANCELED});
  os::Lock control(core::control_mutex);
  tick_starter_.reap(control);
  ticker_.stop();
}

os::SocketAddress ConnectionManager::name() const {
  if (!address_.is_wildcard()) return address_;
  return resources_.group.device().address().with_port(address_.port());
}

void ConnectionManager::listen() { listener_->listen(0); }

void ConnectionManager::signal() noexcept {
  has_events_.store(true);
  wake_();
}

void ConnectionManager::on_change(Connection& connection) noexcept {
  {
    const os::Guard guard(events_mutex_);
    if (!connection.changed.is_linked()) changed_.push_back(connection.changed);
  }
  signal();
}

void ConnectionManager::on_request(Request request) {
  {
    const os::Guard guard(events_mutex_);
    if (!core::has_room_for_request(requests_.size())) return;
    requests_.push_back(std::move(request));
  }
  signal();
}

void ConnectionManager::on_tick() noexcept {
  if (!is_ticking_.load()) return;
  ticker_.start(os::Clock::now() + kTick);
  signal();
}

// A server's clients come and go, so peers that nothing refers to are swept out as the table grows.
const std::shared_ptr<Peer>& ConnectionManager::peer_at(const os::SocketAddress& address) {
  if (const auto found = peers_.find(address); found != peers_.end()) return found->second;
  if (peers_.size() > 2 * peers_after_sweep_) {
    std::erase_if(peers_, [](const auto& entry) {
      return entry.second.use_count() == 1 && !entry.second->wanted.is_linked();
    });
    peers_after_sweep_ = peers_.size();
  }
  return peers_.emplace(address, std::make_shared<Peer>(address)).first->second;
}

NDVERBS_FLATTEN bool ConnectionManager::poll() noexcept {
  core::CompletionQueue::Batch batch;
  std::size_t count = 0;
  {
    const core::DataGuard guard(resources_.completions.lock());
    count = resources_.completions.poll_batch(batch);
  }
  for (const core::Completion& completion : std::span(batch).first(count))
    static_cast<Connection*>(completion.context)->on_completion(completion, !is_closing_);
  return count != 0;
}

bool ConnectionManager::progress() noexcept {
  const bool has_polled = poll();
  if (!has_events_.load(std::memory_order_relaxed)) return has_polled;
  handle_events();
  return true;
}

bool ConnectionManager::arm(core::DirectWait* direct) noexcept {
  const core::DataGuard guard(resources_.completions.lock());
  if (direct == nullptr || !direct->begin(resources_.completions.direct_notify()))
    resources_.completions.arm();
  return !resources_.completions.has_entries() && !has_events_.load();
}

// Changes come before requests, so that a request is judged by the connection's latest state.
void ConnectionManager::handle_events() noexcept {
  has_events_.store(false);
  for (;;) {
    os::Lock lock(events_mutex_);
    if (!changed_.empty()) {
      Connection& connection = changed_.pop_front();
      lock.unlock();
      update(connection);
    } else if (!requests_.empty()) {
      Request request = std::move(requests_.front());
      requests_.pop_front();
      lock.unlock();
      barrier<int>([&] { answer(request); });
    } else {
      break;
    }
  }
  retry_peers();
}

Connection& ConnectionManager::open(Peer& peer) {
  last_index_ = last_index_ % INT32_MAX + 1;
  auto connection = std::make_unique<Connection>(resources_, static_cast<Connection::Owner&>(*this),
                                                 peer.shared_from_this(), last_index_);
  Connection* key = connection.get();
  return *connections_.emplace(key, std::move(connection)).first->second;
}

// The packets that have arrived are still handled, since they come before the cancellations.
rdm::Failure ConnectionManager::close(Connection& connection, rdm::Failure failure) noexcept {
  connection.shut(failure);
  while (!connection.is_drained() && poll()) {
  }
  failure = connection.finish();
  auto& peer = static_cast<Peer&>(connection.peer());
  if (peer.current == &connection) peer.current = nullptr;
  {
    const os::Guard guard(events_mutex_);
    connection.changed.unlink();
  }
  connections_.erase(&connection);
  return failure;
}

void ConnectionManager::update(Connection& connection) noexcept {
  auto& peer = static_cast<Peer&>(connection.peer());
  const bool is_current = peer.current == &connection;
  bool goes_on = false;
  const int error = barrier<int>([&] { goes_on = connection.update(); });
  const bool was_established = connection.is_established();
  if (is_current && was_established) {
    peer.wanted.unlink();
    peer.unreported_error = 0;
    peer.has_turned_away = false;
  }
  if (goes_on) return;
  connection.shut({error != 0 ? -error : FI_ECONNRESET});
  const bool was_refused = connection.was_refused();
  const bool was_duplicate = connection.was_duplicate();
  const rdm::Failure failure = close(connection, {});
  if (!is_current || was_established || !peer.wanted.is_linked()) return;
  if (was_refused) {
    give_up(peer, failure,
            "it refused us; it must be an FI_EP_RDM endpoint, and on Linux have the default "
            "FI_OFI_RXM_BUFFER_SIZE");
    return;
  }
  peer.is_absent = failure.error != FI_ETIMEDOUT && !was_duplicate;
  if (failure.error == FI_ETIMEDOUT) {
    barrier<int>([&] {
      base::warn("{} does not answer; its program may be busy, so we try again",
                 peer.address.text());
    });
  }
  peer.pause = std::clamp(2 * peer.pause, kTick, kMaxPause);
  peer.next_attempt = os::Clock::now() + peer.pause;
}

void ConnectionManager::answer(Request& request) {
  const auto data =
      rdm::decode<rdm::ConnectData>(std::as_bytes(unframed(request->peer_params().data())));
  if (!data || !rdm::is_compatible(*data)) {
    base::info("refusing {}, which is not ofi_rxm with the default FI_OFI_RXM_BUFFER_SIZE",
               request->peer().host());
    reject(*request, rdm::RejectReason::kRefused);
    return;
  }
  const std::shared_ptr<Peer> peer = peer_at(request->peer().with_port(data->port));
  rdm::Existing existing;
  if (const Connection* current = peer->current) {
    using enum rdm::Existing::State;
    existing = {current->is_connecting() ? kConnecting : kAcceptingOrConnected,
                current->peers_process_id()};
  }
  const rdm::Answer verdict =
      rdm::answer_to(*data, request->local().with_port(address_.port()), peer->address, existing);
  if (verdict == rdm::Answer::kRejectAsDuplicate) {
    reject(*request, rdm::RejectReason::kAlreadyConnected);
    return;
  }
  if (verdict == rdm::Answer::kReplace) close(*peer->current, {FI_ECONNRESET});
  const bool carries_requests = verdict != rdm::Answer::kAcceptBeside;
  Connection& connection = open(*peer);
  if (carries_requests) peer->current = &connection;
  if (const int error = barrier<int>([&] { connection.accept(request, *data, carries_requests); }))
    close(connection, {-error});
}

void ConnectionManager::reach(Peer& peer) noexcept {
  if (peer.wanted.is_linked()) return;
  wanted_.push_back(peer.wanted);
  peer.next_attempt = peer.last_polled = os::Clock::now();
  peer.wanted_since = peer.next_attempt;
  peer.is_absent = false;
  peer.pause = 0ms;
  peer.unreported_error = 0;
  if (!is_ticking_.exchange(true)) tick_starter_.post(spi::kSuccess);
  if (peer.current == nullptr) connect(peer);
}

// Peers know us by the source address of our connections, so that is the one that we listen on.
void ConnectionManager::connect(Peer& peer) noexcept {
  const int error = barrier<int>([&] {
    const os::SocketAddress source =
        core::source_address(resources_.group.device(), address_.with_port(0), peer.address);
    peer.current = &open(peer);
    peer.current->connect(source, address_.port());
  });
  if (error != 0) give_up(peer, {-error}, "no connection could be started");
}

void ConnectionManager::retry_peers() noexcept {
  const os::Deadline now = os::Clock::now();
  for (Peer& peer : wanted_) {
    // Nothing is tried while the program does not poll, so a long gap counts as one pause.
    const auto unpolled = now - std::exchange(peer.last_polled, now);
    if (unpolled > kMaxPause) peer.wanted_since += unpolled - kMaxPause;
    // A peer that was absent at the last attempt may have started since, if this one is taking
    // long.
    const bool is_absent =
        peer.is_absent && (peer.current == nullptr || now - peer.next_attempt < kSlowestRefusal);
    if (is_absent && now - peer.wanted_since >= timeouts_.absent) {
      give_up(peer, {FI_ETIMEDOUT}, "it did not listen within NDVERBS_RDM_TIMEOUT_MS");
    } else if (!is_absent && now - peer.wanted_since >= timeouts_.silent) {
      give_up(peer, {FI_ETIMEDOUT},
              "it did not answer in time (NDVERBS_RDM_TIMEOUT_MS, NDVERBS_RDM_SILENCE_MS)");
    } else if (peer.current == nullptr && now >= peer.next_attempt) {
      connect(peer);
    }
  }
  if (wanted_.empty()) is_ticking_.store(false);
}

bool ConnectionManager::cancel(const void* context) noexcept {
  for (Peer& peer : wanted_) {
    if (resources_.engine.cancel_queued(peer, context)) return true;
  }
  return false;
}

void ConnectionManager::give_up(Peer& peer, rdm::Failure failure,
                                std::string_view reason) noexcept {
  barrier<int>([&] { base::warn("cannot reach {}: {}", peer.address.text(), reason); });
  if (peer.current != nullptr) close(*peer.current, failure);
  peer.wanted.unlink();
  if (std::exchange(peer.has_turned_away, false)) {
    peer.unreported_error = failure.error;
    peer.deadline = os::Clock::now() +
                    std::max<os::Clock::duration>(timeouts_.absent, kUnreportedErrorLifetime);
  }
  resources_.engine.fail_queue(peer, failure);
}

}  // namespace ndverbs::fabric::rxm
