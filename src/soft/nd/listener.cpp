#include "soft/nd/listener.hpp"

#include <algorithm>

#include "soft/nd/addresses.hpp"
#include "soft/nd/connector.hpp"

namespace ndverbs::soft {

Listener::~Listener() {
  os::Lock lock(mutex());
  cancel_pending_accepts();
  requests_.clear();
  acceptor_.reset();
  // The port must be free when the release returns.
  adapter().stack().reactor().finish_forgetting(lock);
}

void Listener::withdraw(Connector& connector) {
  NDVERBS_ASSERT(mutex().is_owned());
  const auto pending_accept =
      std::ranges::find(pending_accepts_, &connector, &PendingAccept::connector);
  file().finish(pending_accept->overlapped, spi::kCanceled);
  pending_accepts_.erase(pending_accept);
}

HRESULT Listener::CancelOverlappedRequests() noexcept {
  const os::Guard guard(mutex());
  cancel_pending_accepts();
  return spi::kSuccess;
}

HRESULT Listener::Bind(const sockaddr* address, ULONG size) noexcept {
  NetworkStack& stack = adapter().stack();
  const auto local = os::SocketAddress::from(address, size);
  const os::Guard guard(mutex());
  if (acceptor_) return spi::kAddressAlreadyAssociated;
  if (!local) return spi::kInvalidAddress;
  return guarded([&] {
    std::unique_ptr<Acceptor> acceptor = stack.transport().create_acceptor(*this);
    const HRESULT status = acceptor->bind(*local);
    if (status == spi::kSuccess) acceptor_ = std::move(acceptor);
    return status;
  });
}

HRESULT Listener::Listen(ULONG backlog) noexcept {
  const os::Guard guard(mutex());
  if (!acceptor_) return spi::kAddressNotAssociated;
  if (backlog_ != 0) return spi::kInvalidDeviceState;
  const HRESULT status = guarded([&] { return acceptor_->listen(); });
  if (status == spi::kSuccess) {
    backlog_ = backlog == 0 || backlog > kMaxWaitingRequests ? kMaxWaitingRequests : backlog;
  }
  return status;
}

HRESULT Listener::GetLocalAddress(sockaddr* address, ULONG* size) noexcept {
  const os::Guard guard(mutex());
  return acceptor_ ? report_address(acceptor_->address(), address, size)
                   : spi::kAddressNotAssociated;
}

// The call never finishes inline, even when a peer is waiting: MS-MPI would hang.
HRESULT Listener::GetConnectionRequest(spi::IUnknown* connector, OVERLAPPED* overlapped) noexcept {
  const auto pending_accept = child_of<Connector>(adapter(), connector);
  if (!pending_accept) return spi::kInvalidParameter1;
  if (overlapped == nullptr) return spi::kInvalidParameter2;

  const os::Guard guard(mutex());
  if (backlog_ == 0) return spi::kInvalidDeviceState;
  if (!pending_accept->is_fresh()) return spi::kConnectionActive;
  return guarded([&] {
    pending_accepts_.push_back({pending_accept.get(), overlapped});
    os::begin_request(overlapped);
    pending_accept->await_request(this);
    if (!requests_.empty()) {
      give_to_pending_accept(std::move(requests_.front().connection),
                             std::move(requests_.front().peers));
      requests_.pop_front();
    }
    return spi::kPending;
  });
}

void Listener::on_request(ConnectionHandle connection, ConnParams peers) noexcept {
  if (!pending_accepts_.empty()) {
    give_to_pending_accept(std::move(connection), std::move(peers));
  } else if (requests_.size() >= backlog_) {
    adapter().stack().peer_log().write(
        base::LogLevel::kWarn, "rejected {}: {} requests are already waiting on {}",
        connection->peer_address(), backlog_, connection->local_address());
  } else {
    guarded([&] {
      Request& request = requests_.emplace_back(requests_);
      request.place = std::prev(requests_.end());
      request.connection = std::move(connection);
      request.peers = std::move(peers);
      request.connection->observe(request);
      return spi::kSuccess;
    });
  }
}

void Listener::give_to_pending_accept(ConnectionHandle connection, ConnParams peers) {
  const PendingAccept pending_accept = pending_accepts_.front();
  pending_accepts_.pop_front();
  pending_accept.connector->take_request(std::move(connection), std::move(peers));
  file().finish(pending_accept.overlapped, spi::kSuccess);
}

void Listener::cancel_pending_accepts() {
  for (const PendingAccept& pending_accept : pending_accepts_) {
    pending_accept.connector->await_request(nullptr);
    file().finish(pending_accept.overlapped, spi::kCanceled);
  }
  pending_accepts_.clear();
}

}  // namespace ndverbs::soft
