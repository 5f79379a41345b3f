#include "soft/nd/connector.hpp"

#include <algorithm>

#include "os/neighbour.hpp"
#include "soft/nd/addresses.hpp"
#include "soft/nd/listener.hpp"

namespace ndverbs::soft {
namespace {

// Linux and Windows ask three times for a neighbour's link-layer address, a second apart.
constexpr Duration kNeighbourTimeout = std::chrono::seconds(3);

ConstBytes private_bytes(const void* data, ULONG size) {
  return {static_cast<const std::byte*>(data), data == nullptr ? 0 : size};
}

}  // namespace

Connector::Connector(Adapter& adapter, File file)
    : OverlappedChild(adapter, std::move(file)),
      neighbour_timer_(adapter.stack().reactor(), [this] { fail_if_host_is_absent(); }),
      disconnect_delay_(adapter.stack(), [this] { report_disconnect(); }) {}

Connector::~Connector() {
  const os::Guard guard(mutex());
  if (listener_ != nullptr) listener_->withdraw(*this);
  close_connection();
  disconnect_notices_.finish_all(spi::kCanceled);
}

void Connector::await_request(Listener* listener) {
  listener_ = listener;
  state_ = listener != nullptr ? State::kAwaitingRequest : State::kFresh;
}

void Connector::take_request(ConnectionHandle connection, ConnParams peers) {
  listener_ = nullptr;
  connection_ = std::move(connection);
  connection_->observe(*this);
  local_ = connection_->local_address();
  peer_ = connection_->peer_address();
  peers_ = std::move(peers);
  state_ = State::kRequested;
}

HRESULT Connector::QueryInterface(const GUID& iid, void** object) noexcept {
  if (object != nullptr && iid == spi::IRejectReason::kIid) {
    *object = static_cast<spi::IRejectReason*>(this);
  } else if (object != nullptr && iid == spi::IPathOptions::kIid) {
    *object = static_cast<spi::IPathOptions*>(this);
  } else {
    return Object::QueryInterface(iid, object);
  }
  AddRef();
  return spi::kSuccess;
}

HRESULT Connector::CancelOverlappedRequests() noexcept {
  const os::Guard guard(mutex());
  if (step_ != nullptr) close_connection();
  disconnect_notices_.finish_all(spi::kCanceled);
  return spi::kSuccess;
}

// As with Mellanox's driver, a port that is in use is no error.
HRESULT Connector::Bind(const sockaddr* address, ULONG size) noexcept {
  const auto local = os::SocketAddress::from(address, size);
  const os::Guard guard(mutex());
  if (state_ != State::kFresh) return spi::kAddressAlreadyAssociated;
  if (!local) return spi::kInvalidAddress;
  return bind_new_connection(*local);
}

HRESULT Connector::bind_new_connection(os::SocketAddress local) noexcept {
  return guarded([&] {
    ConnectionHandle connection = adapter().stack().transport().create_connection();
    if (const HRESULT failure = connection->bind(local)) return failure;
    connection_ = std::move(connection);
    connection_->observe(*this);
    local_ = connection_->local_address();
    state_ = State::kBound;
    may_repeat_ = false;
    return spi::kSuccess;
  });
}

HRESULT Connector::Connect(spi::IUnknown* queue_pair, const sockaddr* address, ULONG address_size,
                           ULONG ird, ULONG ord, const void* data, ULONG data_size,
                           OVERLAPPED* overlapped) noexcept {
  auto pair = child_of<QueuePair>(adapter(), queue_pair);
  const auto peer = os::SocketAddress::from(address, address_size);
  if (!pair) return spi::kInvalidParameter1;
  if (!peer) return spi::kInvalidAddress;
  if (data_size > adapter().stack().transport().max_caller_data()) return spi::kInvalidBufferSize;
  if (overlapped == nullptr) return spi::kInvalidParameter8;

  const os::Guard guard(mutex());
  if (state_ == State::kFresh) return spi::kAddressNotAssociated;
  if (may_repeat_) {
    connection_.reset();
    peers_.reset();
    if (const HRESULT failure = bind_new_connection(local_)) return failure;
  }
  if (state_ != State::kBound || pair->queues().state() != WorkQueues::State::kIdle) {
    return spi::kConnectionActive;
  }
  if (peer->family() != local_.family()) return spi::kInvalidAddress;
  // Linux's sockets would take the wildcard for this machine.
  if (peer->is_wildcard()) return spi::kBadNetworkName;
  return guarded([&] {
    ConnParams ours = make_conn_params(ird, ord, private_bytes(data, data_size));

    peer_ = *peer;
    queue_pair_.swap(pair);  // An earlier attempt's queue pair must be released outside the lock.
    begin_step(State::kConnecting, overlapped);
    neighbour_timer_.set(Clock::now() + kNeighbourTimeout);
    connection_->connect(peer_, queue_pair_->queues(), queue_pair_->transport_side(),
                         std::move(ours));
    return spi::kPending;
  });
}

HRESULT Connector::CompleteConnect(OVERLAPPED* overlapped) noexcept {
  if (overlapped == nullptr) return spi::kInvalidParameter;
  const os::Guard guard(mutex());
  if (const HRESULT failure = status_unless(State::kReplied)) return failure;
  begin_step(State::kOpening, overlapped);
  connection_->complete();
  return spi::kPending;
}

HRESULT Connector::Accept(spi::IUnknown* queue_pair, ULONG ird, ULONG ord, const void* data,
                          ULONG data_size, OVERLAPPED* overlapped) noexcept {
  auto pair = child_of<QueuePair>(adapter(), queue_pair);
  if (!pair) return spi::kInvalidParameter1;
  if (data_size > adapter().stack().transport().max_callee_data()) return spi::kInvalidBufferSize;
  if (overlapped == nullptr) return spi::kInvalidParameter6;

  const os::Guard guard(mutex());
  if (const HRESULT failure = status_unless(State::kRequested)) return failure;
  if (pair->queues().state() != WorkQueues::State::kIdle) return spi::kConnectionActive;
  return guarded([&] {
    ConnParams ours = make_conn_params(ird, ord, private_bytes(data, data_size));
    queue_pair_ = std::move(pair);
    begin_step(State::kOpening, overlapped);
    connection_->accept(queue_pair_->queues(), queue_pair_->transport_side(), std::move(ours));
    return spi::kPending;
  });
}

HRESULT Connector::Reject(const void* data, ULONG data_size) noexcept {
  if (data_size > adapter().stack().transport().max_reject_data()) return spi::kInvalidBufferSize;
  const os::Guard guard(mutex());
  if (state_ == State::kFailed) return spi::kSuccess;  // The peer has already gone.
  if (state_ != State::kRequested && state_ != State::kReplied) return spi::kConnectionInvalid;
  connection_->reject(private_bytes(data, data_size));
  close_connection();
  return spi::kSuccess;
}

HRESULT Connector::GetReadLimits(ULONG* ird, ULONG* ord) noexcept {
  const os::Guard guard(mutex());
  if (!peers_) return spi::kConnectionInvalid;
  if (ird != nullptr) *ird = peers_->ird;
  if (ord != nullptr) *ord = peers_->ord;
  return spi::kSuccess;
}

HRESULT Connector::GetPrivateData(void* data, ULONG* size) noexcept {
  if (size == nullptr) return spi::kInvalidParameter2;
  const os::Guard guard(mutex());
  if (!peers_) return spi::kConnectionInvalid;
  const std::vector<std::byte>& bytes = peers_->private_data;
  const std::size_t copied = data == nullptr ? 0 : std::min<std::size_t>(*size, bytes.size());
  std::copy_n(bytes.begin(), copied, static_cast<std::byte*>(data));
  *size = static_cast<ULONG>(bytes.size());
  return copied < bytes.size() ? spi::kBufferOverflow : spi::kSuccess;
}

ULONG Connector::GetRejectReason() noexcept {
  const os::Guard guard(mutex());
  return peers_ ? peers_->reject_reason : 0;
}

void Connector::SetTrafficClass(std::uint8_t traffic_class) noexcept {
  const os::Guard guard(mutex());
  traffic_class_ = traffic_class;
}

void Connector::SetAckTimeout(std::uint8_t exponent) noexcept {
  const os::Guard guard(mutex());
  ack_timeout_ = exponent;
}

ConnParams Connector::make_conn_params(ULONG ird, ULONG ord, ConstBytes data) const {
  return {.ird = std::min<std::uint32_t>(ird, kMaxReadsInFlight),
          .ord = std::min<std::uint32_t>(ord, kMaxReadsInFlight),
          .private_data = {data.begin(), data.end()},
          .traffic_class = traffic_class_,
          .ack_timeout = ack_timeout_};
}

HRESULT Connector::GetLocalAddress(sockaddr* address, ULONG* size) noexcept {
  const os::Guard guard(mutex());
  if (local_.empty()) return spi::kAddressNotAssociated;
  return report_address(connection_ ? connection_->local_address() : local_, address, size);
}

HRESULT Connector::GetPeerAddress(sockaddr* address, ULONG* size) noexcept {
  const os::Guard guard(mutex());
  return peer_.empty() ? spi::kConnectionInvalid : report_address(peer_, address, size);
}

HRESULT Connector::NotifyDisconnect(OVERLAPPED* overlapped) noexcept {
  if (overlapped == nullptr) return spi::kInvalidParameter;
  const os::Guard guard(mutex());
  if (state_ == State::kDisconnected) return succeed(overlapped);
  if (state_ != State::kConnected && state_ != State::kOpening) return spi::kInvalidDeviceState;
  return disconnect_notices_.add(overlapped);
}

// Disconnect finishes at once: the client's memory is not touched again, and the transport finishes
// the close in the background.
HRESULT Connector::Disconnect(OVERLAPPED* overlapped) noexcept {
  const os::Guard guard(mutex());
  if (!queue_pair_) return spi::kConnectionInvalid;
  close_connection();
  WorkQueues& queues = queue_pair_->queues();
  if (queues.state() == WorkQueues::State::kIdle) queues.close(false);
  disconnect_notices_.finish_all(spi::kConnectionDisconnected);
  return succeed(overlapped);
}

void Connector::on_reply(ConnParams&& peers) noexcept {
  peers_ = std::move(peers);
  local_ = connection_->local_address();
  state_ = State::kReplied;
  finish_step(spi::kSuccess);
}

void Connector::on_established() noexcept {
  state_ = State::kConnected;
  finish_step(spi::kSuccess);
}

void Connector::on_closed(HRESULT cause, ConnParams rejection) noexcept {
  if (state_ == State::kConnected) {
    disconnect_delay_.start(queue_pair_->queues(), peer_);
    return;
  }
  if (state_ == State::kConnecting) {
    peers_ = std::move(rejection);
    may_repeat_ = cause == spi::kIoTimeout || cause == spi::kBadNetworkName;
  }
  state_ = State::kFailed;
  failure_ = step_ == nullptr ? spi::kConnectionRefused : cause;
  finish_step(cause);
  disconnect_notices_.finish_all(spi::kSuccess);
}

void Connector::report_disconnect() {
  state_ = State::kDisconnected;
  disconnect_notices_.finish_all(spi::kSuccess);
}

HRESULT Connector::status_unless(State wanted) const {
  if (state_ == wanted) return spi::kSuccess;
  if (state_ == State::kFailed) return failure_;
  const bool active = state_ == State::kOpening || state_ == State::kConnected;
  return active ? spi::kConnectionActive : spi::kConnectionInvalid;
}

void Connector::begin_step(State state, OVERLAPPED* overlapped) {
  state_ = state;
  step_ = overlapped;
  os::begin_request(overlapped);
  adapter().stack().reactor().resume_thread();  // The caller may sleep until the step is done.
}

void Connector::finish_step(HRESULT status) {
  neighbour_timer_.set(kNever);
  if (step_ != nullptr) file().finish(std::exchange(step_, nullptr), status);
}

// A host that does not answer ARP or neighbour discovery is absent, so the connect fails without
// the long wait that a slow listener is allowed.
void Connector::fail_if_host_is_absent() noexcept {
  if (os::neighbour_state(local_, peer_) != os::Neighbour::kUnresolved) return;
  connection_.reset();
  on_closed(spi::kHostUnreachable, {});
}

void Connector::close_connection() {
  disconnect_delay_.cancel();
  connection_.reset();
  if (state_ == State::kConnected) {
    state_ = State::kDisconnected;
  } else if (state_ < State::kConnected) {
    state_ = State::kFailed;
    failure_ = spi::kConnectionInvalid;
  }
  finish_step(spi::kCanceled);
}

}  // namespace ndverbs::soft
