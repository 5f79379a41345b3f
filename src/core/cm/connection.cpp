#include "core/cm/connection.hpp"

#include <algorithm>

#include "base/first_send.hpp"
#include "core/error.hpp"
#include "core/queue/completion_queue.hpp"

namespace ndverbs::core {
namespace {

// A Linux server may hand the request's depths to rdma_accept, which refuses any above its card's.
// ConnectX has the fewest.
constexpr ULONG kUsualReads = 16;

}  // namespace

Connection::Connection(Domain& domain, const QueueSetup& setup)
    : domain_(domain),
      disconnection_(domain.adapter()->dispatcher(), *this),
      step_(domain.adapter()->dispatcher(), [this](HRESULT status) { on_step(status); }),
      failed_result_(domain.adapter()->dispatcher(), [this](HRESULT status) { end(status); }),
      grace_timer_(domain.adapter()->dispatcher(), [this] {
        const os::Guard data(domain_.lock().mutex());
        if (state() == State::kHolding) release_hold();
      }) {
  const os::Guard data(domain_.lock().mutex());
  queue_pair_.emplace(domain, setup, static_cast<QueuePair::Owner&>(*this));
}

// A provider writes to an OVERLAPPED until its request is over: cancel, reap, and then release.
Connection::~Connection() {
  abandon();
  os::Lock control(control_mutex);
  if (connector_ && !was_established_) connector_->nd().CancelOverlappedRequests();
  for (Request* request : {&step_, &failed_result_}) request->reap(control);
  disconnection_.reap(control);
  control.unlock();
  connector_.reset();  // It may hold the queue pair.
  const os::Guard data(domain_.lock().mutex());
  queue_pair_.reset();
}

os::SocketAddress Connection::local_address() const noexcept {
  const os::Guard control(control_mutex);
  return connector_ ? connector_->local() : os::SocketAddress{};
}

void Connection::require_idle() const {
  if (state() == State::kEnded) fail(EINVAL, "an endpoint connects only once; open a new one");
  if (state() != State::kIdle) fail(EISCONN, "the endpoint is connected or connecting already");
}

void Connection::begin(const Connector& connector, const Terms& terms, ULONG most_data,
                       Observer& observer) {
  require_idle();
  if (connector.adapter() != domain_.adapter()) {
    fail(EINVAL, "the connection uses {}, which is not an address of {}", connector.local().host(),
         domain_.device().name);
  }
  if (terms.data.size() > most_data) {
    fail(EINVAL, "{} bytes of private data are too many; the adapter takes {}", terms.data.size(),
         most_data);
  }
  const spi::AdapterInfo& info = domain_.adapter()->info();
  limit_reads(terms.reads);
  // Asking for more than the peer offered makes some drivers fail the Accept.
  limit_reads(connector.offer().reads);
  for (std::atomic<ULONG>* reads : {&inbound_reads_, &outbound_reads_}) {
    if (reads->load() == ReadLimits::kUnstated) reads->store(kUsualReads);
  }
  limit_reads({info.max_inbound_read_limit, info.max_outbound_read_limit});
  observer_ = &observer;
}

void Connection::limit_reads(const ReadLimits& limits) noexcept {
  inbound_reads_.store(std::min(inbound_reads_.load(), limits.inbound));
  outbound_reads_.store(std::min(outbound_reads_.load(), limits.outbound));
}

void Connection::connect(std::unique_ptr<Connector>& from, const os::SocketAddress& to,
                         const Terms& terms, Observer& observer) {
  os::Lock control(control_mutex);
  begin(*from, terms, domain_.adapter()->info().max_caller_data, observer);
  connector_ = std::move(from);
  connector_->set_peer(to);
  state_.store(State::kDialling);
  control.unlock();  // As in accept().
  step_.start(connector_->nd(), [&](OVERLAPPED* request) {
    return connector_->nd().Connect(&queue_pair_->nd(), to.get(), to.size(), inbound_reads_,
                                    outbound_reads_, terms.data.data(),
                                    static_cast<ULONG>(terms.data.size()), request);
  });
}

void Connection::accept(std::unique_ptr<Connector>& request, const Terms& terms,
                        Observer& observer) {
  HeldWork held(sizes());
  const auto grace = domain_.adapter()->traits().needs_hold ? base::first_send_grace()
                                                            : std::chrono::milliseconds(0);
  os::Lock control(control_mutex);
  begin(*request, terms, domain_.adapter()->info().max_callee_data, observer);
  connector_ = std::move(request);
  connector_->set_answered();
  {
    // The first message can arrive before Accept finishes, and the program may answer it at once.
    const os::Guard data(domain_.lock().mutex());
    domain_.lock().share();
    held_.emplace(std::move(held));
    grace_ = grace;
    state_.store(State::kAccepting);
    watching_ = grace != std::chrono::milliseconds(0);
    if (watching_) queue_pair_->receive_completions().watch();
  }
  // A driver may change the queue pair's state several times before it returns, and every wake-up
  // for a completion needs this lock.
  control.unlock();
  step_.start(connector_->nd(), [&](OVERLAPPED* overlapped) {
    return connector_->nd().Accept(&queue_pair_->nd(), inbound_reads_, outbound_reads_,
                                   terms.data.data(), static_cast<ULONG>(terms.data.size()),
                                   overlapped);
  });
}

void Connection::on_step(HRESULT status) noexcept {
  if (state() == State::kEnded) return;
  if (state() == State::kDialling &&
      (status == spi::kSuccess || status == spi::kConnectionRefused)) {
    connector_->read_offer();
  }
  if (status != spi::kSuccess) {
    end(status);
  } else if (state() == State::kDialling) {
    limit_reads(connector_->offer().reads);
    state_.store(State::kCompleting);
    step_.start(connector_->nd(),
                [&](OVERLAPPED* request) { return connector_->nd().CompleteConnect(request); });
  } else {
    on_established();
  }
}

void Connection::on_established() noexcept {
  const bool accepted = state() == State::kAccepting;
  {
    const os::Guard data(domain_.lock().mutex());
    was_established_ = true;
    start_hold();
  }
  observer_->on_connected(accepted ? PeerOffer{} : connector_->offer());
  disconnection_.watch(connector_->nd());
}

void Connection::abandon() noexcept {
  const os::Guard control(control_mutex);
  observer_ = nullptr;
  end(spi::kCanceled);
}

void Connection::disconnect() noexcept {
  const os::Guard control(control_mutex);
  end(spi::kCanceled);
}

bool Connection::is_disconnecting() const noexcept {
  const os::Guard control(control_mutex);
  return unreported_end_.has_value();
}

void Connection::disconnect_and_report() noexcept {
  const os::Guard control(control_mutex);
  end(spi::kCanceled);
  report_end();
}

// `cause` is kCanceled when the program itself ends the connection.
void Connection::end(HRESULT cause) noexcept {
  State from = State::kEnded;
  {
    const os::Guard data(domain_.lock().mutex());
    from = state_.exchange(State::kEnded);
    if (held_) drop_hold(0);
  }
  if (from == State::kEnded) return;
  grace_timer_.stop();
  // A program may exit, or reuse its buffers, when it hears of the end. So that waits for the
  // flush.
  const bool has_failed = !was_established_ && cause != spi::kCanceled;
  if (!has_failed) unreported_end_ = cause;
  if (was_established_) {
    // Also when the peer hung up first: some drivers answer it only from inside this call.
    disconnection_.start(queue_pair_->nd(), domain_.adapter()->traits().may_be_iwarp());
  } else {
    if (connector_) connector_->nd().CancelOverlappedRequests();
    queue_pair_->nd().Flush();
    on_flushed();
  }
  if (observer_ == nullptr || !has_failed) return;
  // A refusal that carries data came from a program, so the protocol was the right one.
  if (from == State::kDialling && connector_->offer().length == 0) {
    explain_software_failure(*domain_.adapter(), connector_->peer(), cause);
  }
  observer_->on_failed(cause, from == State::kDialling ? connector_->offer() : PeerOffer{});
}

void Connection::on_flushed() noexcept {
  {
    const os::Guard data(domain_.lock().mutex());
    release_markers();
  }
  report_end();
}

void Connection::report_end() noexcept {
  const auto cause = std::exchange(unreported_end_, std::nullopt);
  if (cause && observer_ != nullptr) observer_->on_ended(*cause);
}

void Connection::on_failure(HRESULT status) noexcept {
  if (state() != State::kEnded) failed_result_.post(status);
}

}  // namespace ndverbs::core
