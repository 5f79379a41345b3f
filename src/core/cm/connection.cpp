#include "core/cm/connection.hpp"

#include "base/first_send.hpp"
#include "core/error.hpp"

namespace ndverbs::core {
namespace {

// A Linux server may hand the request's depths to rdma_accept, which refuses any above its card's.
// ConnectX has the fewest.
constexpr ULONG kDefaultReads = 16;

}  // namespace

Connection::Connection(QueuePair& queue_pair)
    : queue_pair_(queue_pair),
      adapter_(*queue_pair.group().adapter()),
      disconnection_(adapter_.dispatcher(), *this),
      step_(adapter_.dispatcher(), [this](HRESULT status) { on_step(status); }),
      failed_result_(adapter_.dispatcher(), [this](HRESULT status) { end(status); }),
      first_message_(adapter_.dispatcher(), [this](HRESULT) { queue_pair_.stop_deferring(); }),
      grace_timer_(adapter_.dispatcher(), [this] { queue_pair_.stop_deferring(); }) {
  queue_pair_.set_observer(this);
}

// A provider writes to an OVERLAPPED until its request is over: cancel, reap, and then release.
Connection::~Connection() {
  abandon();
  queue_pair_.set_observer(nullptr);
  os::Lock control(control_mutex);
  if (connector_ && !was_established_) connector_->nd().CancelOverlappedRequests();
  for (OverlappedRequest* request : {&step_, &failed_result_, &first_message_})
    request->reap(control);
  disconnection_.reap(control);
}

os::SocketAddress Connection::local_address() const noexcept {
  const os::Guard control(control_mutex);
  return connector_ ? connector_->local() : os::SocketAddress{};
}

void Connection::require_idle() const {
  if (state_ == State::kEnded) fail(EINVAL, "an endpoint connects only once; open a new one");
  if (state_ != State::kIdle) fail(EISCONN, "the endpoint is connected or connecting already");
}

void Connection::begin(const Connector& connector, const ConnParams& params, ULONG max_data,
                       Observer& observer) {
  require_idle();
  if (connector.adapter().get() != &adapter_) {
    fail(EINVAL, "the connection uses {}, which is not an address of {}", connector.local().host(),
         queue_pair_.group().device().name);
  }
  if (params.data.size() > max_data) {
    fail(EINVAL, "{} bytes of private data are too many; the adapter takes {}", params.data.size(),
         max_data);
  }
  queue_pair_.limit_reads(params.reads);
  // Asking for more than the peer offered makes some drivers fail the Accept.
  queue_pair_.limit_reads(connector.peer_params().reads);
  const auto stated = [](ULONG reads) {
    return reads == ReadLimits::kUnstated ? kDefaultReads : reads;
  };
  const ReadLimits reads = queue_pair_.read_limits();
  queue_pair_.limit_reads({stated(reads.inbound), stated(reads.outbound)});
  queue_pair_.limit_reads(
      {adapter_.info().max_inbound_read_limit, adapter_.info().max_outbound_read_limit});
  observer_ = &observer;
  will_retry_ = params.will_retry;
}

void Connection::connect(std::unique_ptr<Connector>& from, const os::SocketAddress& to,
                         const ConnParams& params, Observer& observer) {
  os::Lock control(control_mutex);
  begin(*from, params, adapter_.info().max_caller_data, observer);
  connector_ = std::move(from);
  connector_->set_peer(to);
  state_.store(State::kConnecting);
  control.unlock();  // The driver may be slow; see accept().
  const ReadLimits reads = queue_pair_.read_limits();
  step_.start(connector_->nd(), [&](OVERLAPPED* request) {
    return connector_->nd().Connect(&queue_pair_.nd(), to.get(), to.size(), reads.inbound,
                                    reads.outbound, params.data.data(),
                                    static_cast<ULONG>(params.data.size()), request);
  });
}

void Connection::accept(std::unique_ptr<Connector>& request, const ConnParams& params,
                        Observer& observer) {
  DeferredSends room(queue_pair_.sizes());
  const auto grace =
      adapter_.traits().defers_first_send ? base::first_send_grace() : std::chrono::milliseconds(0);
  os::Lock control(control_mutex);
  begin(*request, params, adapter_.info().max_callee_data, observer);
  connector_ = std::move(request);
  connector_->set_answered();
  state_.store(State::kAccepting);
  queue_pair_.defer_sends(std::move(room), grace);
  // A driver may change the queue pair's state several times before it returns, and every other
  // connection needs this lock.
  control.unlock();
  const ReadLimits reads = queue_pair_.read_limits();
  step_.start(connector_->nd(), [&](OVERLAPPED* overlapped) {
    return connector_->nd().Accept(&queue_pair_.nd(), reads.inbound, reads.outbound,
                                   params.data.data(), static_cast<ULONG>(params.data.size()),
                                   overlapped);
  });
}

void Connection::on_step(HRESULT status) noexcept {
  if (state_ == State::kEnded) return;
  if (state_ == State::kConnecting &&
      (status == spi::kSuccess || status == spi::kConnectionRefused)) {
    connector_->read_peer_params();
  }
  if (status != spi::kSuccess) {
    end(status);
  } else if (state_ == State::kConnecting) {
    queue_pair_.limit_reads(connector_->peer_params().reads);
    state_.store(State::kCompleting);
    step_.start(connector_->nd(),
                [&](OVERLAPPED* request) { return connector_->nd().CompleteConnect(request); });
  } else {
    on_established();
  }
}

void Connection::on_established() noexcept {
  const bool accepted = state_.exchange(State::kEstablished) == State::kAccepting;
  was_established_ = true;
  // A peer may never send, or may begin with an RDMA Write, which leaves no result.
  if (const auto grace = queue_pair_.set_established())
    grace_timer_.start(os::Clock::now() + *grace);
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
  NDVERBS_ASSERT(control_mutex.is_owned());
  const State from = state_.exchange(State::kEnded);
  if (from == State::kEnded) return;
  queue_pair_.set_error();
  grace_timer_.stop();
  // A program may exit, or reuse its buffers, when it hears of the end. So that waits for the
  // flush.
  const bool has_failed = !was_established_ && cause != spi::kCanceled;
  if (!has_failed) unreported_end_ = cause;
  if (was_established_) {
    // Disconnect is called after the peer's too, since some drivers answer that only inside the
    // call.
    disconnection_.start(queue_pair_.nd(), adapter_.traits().may_be_iwarp());
  } else {
    if (connector_) connector_->nd().CancelOverlappedRequests();
    queue_pair_.nd().Flush();
    on_flushed();
  }
  if (observer_ == nullptr || !has_failed) return;
  // A rejection that carries data came from a program, so the protocol was the right one.
  if (from == State::kConnecting && !will_retry_ && connector_->peer_params().length == 0) {
    explain_software_failure(adapter_, connector_->peer(), cause);
  }
  observer_->on_failed(cause,
                       from == State::kConnecting ? connector_->peer_params() : PeerParams{});
}

void Connection::on_flushed() noexcept {
  queue_pair_.set_flushed();
  report_end();
}

void Connection::report_end() noexcept {
  const auto cause = std::exchange(unreported_end_, std::nullopt);
  if (cause && observer_ != nullptr) observer_->on_ended(*cause);
}

}  // namespace ndverbs::core
