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

Connection::Connection(QueueGroup& group, const QueueSetup& setup)
    : group_(group),
      disconnection_(group.adapter()->dispatcher(), *this),
      step_(group.adapter()->dispatcher(), [this](HRESULT status) { on_step(status); }),
      failed_result_(group.adapter()->dispatcher(), [this](HRESULT status) { end(status); }),
      grace_timer_(group.adapter()->dispatcher(), [this] {
        const os::Guard data(group_.lock().mutex());
        if (state() == State::kAwaitingFirstMessage) issue_deferred();
      }) {
  const os::Guard data(group_.lock().mutex());
  queue_pair_.emplace(group, setup, static_cast<QueuePair::Owner&>(*this));
}

// A provider writes to an OVERLAPPED until its request is over: cancel, reap, and then release.
Connection::~Connection() {
  abandon();
  os::Lock control(control_mutex);
  if (connector_ && !was_established_) connector_->nd().CancelOverlappedRequests();
  for (OverlappedRequest* request : {&step_, &failed_result_}) request->reap(control);
  disconnection_.reap(control);
  control.unlock();
  connector_.reset();  // It may hold the queue pair.
  const os::Guard data(group_.lock().mutex());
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

void Connection::begin(const Connector& connector, const ConnParams& params, ULONG max_data,
                       Observer& observer) {
  require_idle();
  if (connector.adapter() != group_.adapter()) {
    fail(EINVAL, "the connection uses {}, which is not an address of {}", connector.local().host(),
         group_.device().name);
  }
  if (params.data.size() > max_data) {
    fail(EINVAL, "{} bytes of private data are too many; the adapter takes {}", params.data.size(),
         max_data);
  }
  const spi::AdapterInfo& info = group_.adapter()->info();
  limit_reads(params.reads);
  // Asking for more than the peer offered makes some drivers fail the Accept.
  limit_reads(connector.peer_params().reads);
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
                         const ConnParams& params, Observer& observer) {
  os::Lock control(control_mutex);
  begin(*from, params, group_.adapter()->info().max_caller_data, observer);
  connector_ = std::move(from);
  connector_->set_peer(to);
  state_.store(State::kConnecting);
  control.unlock();  // As in accept().
  step_.start(connector_->nd(), [&](OVERLAPPED* request) {
    return connector_->nd().Connect(&queue_pair_->nd(), to.get(), to.size(), inbound_reads_,
                                    outbound_reads_, params.data.data(),
                                    static_cast<ULONG>(params.data.size()), request);
  });
}

void Connection::accept(std::unique_ptr<Connector>& request, const ConnParams& params,
                        Observer& observer) {
  DeferredSends held(sizes());
  const auto grace = group_.adapter()->traits().defers_first_send ? base::first_send_grace()
                                                                  : std::chrono::milliseconds(0);
  os::Lock control(control_mutex);
  begin(*request, params, group_.adapter()->info().max_callee_data, observer);
  connector_ = std::move(request);
  connector_->set_answered();
  {
    // The first message can arrive before Accept finishes, and the program may answer it at once.
    const os::Guard data(group_.lock().mutex());
    group_.lock().share();
    deferred_.emplace(std::move(held));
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
                                   params.data.data(), static_cast<ULONG>(params.data.size()),
                                   overlapped);
  });
}

void Connection::on_step(HRESULT status) noexcept {
  if (state() == State::kEnded) return;
  if (state() == State::kConnecting &&
      (status == spi::kSuccess || status == spi::kConnectionRefused)) {
    connector_->read_peer_params();
  }
  if (status != spi::kSuccess) {
    end(status);
  } else if (state() == State::kConnecting) {
    limit_reads(connector_->peer_params().reads);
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
    const os::Guard data(group_.lock().mutex());
    was_established_ = true;
    start_deferring();
  }
  observer_->on_connected(accepted ? PeerParams{} : connector_->peer_params());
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
    const os::Guard data(group_.lock().mutex());
    from = state_.exchange(State::kEnded);
    if (deferred_) cancel_deferred(0);
  }
  if (from == State::kEnded) return;
  grace_timer_.stop();
  // A program may exit, or reuse its buffers, when it hears of the end. So that waits for the
  // flush.
  const bool has_failed = !was_established_ && cause != spi::kCanceled;
  if (!has_failed) unreported_end_ = cause;
  if (was_established_) {
    // Also when the peer hung up first: some drivers answer it only from inside this call.
    disconnection_.start(queue_pair_->nd(), group_.adapter()->traits().may_be_iwarp());
  } else {
    if (connector_) connector_->nd().CancelOverlappedRequests();
    queue_pair_->nd().Flush();
    on_flushed();
  }
  if (observer_ == nullptr || !has_failed) return;
  // A refusal that carries data came from a program, so the protocol was the right one.
  if (from == State::kConnecting && connector_->peer_params().length == 0) {
    explain_software_failure(*group_.adapter(), connector_->peer(), cause);
  }
  observer_->on_failed(cause,
                       from == State::kConnecting ? connector_->peer_params() : PeerParams{});
}

void Connection::on_flushed() noexcept {
  {
    const os::Guard data(group_.lock().mutex());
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
