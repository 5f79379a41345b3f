#include "soft/nd/listener.hpp"

#include <algorithm>

#include "soft/nd/addresses.hpp"
#include "soft/nd/connector.hpp"

namespace ndverbs::soft {

Listener::~Listener() {
  os::Lock lock(mutex());
  cancel_takers();
  requests_.clear();
  port_.reset();
  // The port must be free when the release returns.
  adapter().device().reactor().finish_forgetting(lock);
}

void Listener::withdraw(Connector& connector) {
  const auto taker = std::ranges::find(takers_, &connector, &Taker::connector);
  file().finish(taker->overlapped, spi::kCanceled);
  takers_.erase(taker);
}

HRESULT Listener::CancelOverlappedRequests() noexcept {
  const os::Guard guard(mutex());
  cancel_takers();
  return spi::kSuccess;
}

HRESULT Listener::Bind(const sockaddr* address, ULONG size) noexcept {
  Device& device = adapter().device();
  const auto local = os::SocketAddress::from(address, size);
  const os::Guard guard(mutex());
  if (port_) return spi::kAddressAlreadyAssociated;
  if (!local) return spi::kInvalidAddress;
  return guarded([&] {
    std::unique_ptr<Port> port = device.transport().create_port(*this);
    const HRESULT status = port->bind(*local);
    if (status == spi::kSuccess) port_ = std::move(port);
    return status;
  });
}

HRESULT Listener::Listen(ULONG backlog) noexcept {
  const os::Guard guard(mutex());
  if (!port_) return spi::kAddressNotAssociated;
  if (backlog_ != 0) return spi::kInvalidDeviceState;
  const HRESULT status = guarded([&] { return port_->listen(); });
  if (status == spi::kSuccess) {
    backlog_ = backlog == 0 || backlog > kMaxWaitingRequests ? kMaxWaitingRequests : backlog;
  }
  return status;
}

HRESULT Listener::GetLocalAddress(sockaddr* address, ULONG* size) noexcept {
  const os::Guard guard(mutex());
  return port_ ? report_address(port_->address(), address, size) : spi::kAddressNotAssociated;
}

// It never finishes inline, even when a peer is waiting: MS-MPI would hang.
HRESULT Listener::GetConnectionRequest(spi::IUnknown* connector, OVERLAPPED* overlapped) noexcept {
  const auto taker = child_of<Connector>(adapter(), connector);
  if (!taker) return spi::kInvalidParameter1;
  if (overlapped == nullptr) return spi::kInvalidParameter2;

  const os::Guard guard(mutex());
  if (backlog_ == 0) return spi::kInvalidDeviceState;
  if (!taker->is_fresh()) return spi::kConnectionActive;
  return guarded([&] {
    takers_.push_back({taker.get(), overlapped});
    os::begin_request(overlapped);
    taker->await_request(this);
    if (!requests_.empty()) {
      give_to_taker(std::move(requests_.front().link), std::move(requests_.front().peers));
      requests_.pop_front();
    }
    return spi::kPending;
  });
}

void Listener::on_request(LinkHandle link, Offer peers) noexcept {
  if (!takers_.empty()) {
    give_to_taker(std::move(link), std::move(peers));
  } else if (requests_.size() >= backlog_) {
    adapter().device().peer_log().write(base::LogLevel::kWarn,
                                        "rejected {}: {} requests are already waiting on {}",
                                        link->peer_address(), backlog_, link->local_address());
  } else {
    guarded([&] {
      Request& request = requests_.emplace_back(requests_);
      request.place = std::prev(requests_.end());
      request.link = std::move(link);
      request.peers = std::move(peers);
      request.link->observe(request);
      return spi::kSuccess;
    });
  }
}

void Listener::give_to_taker(LinkHandle link, Offer peers) {
  const Taker taker = takers_.front();
  takers_.pop_front();
  taker.connector->take_request(std::move(link), std::move(peers));
  file().finish(taker.overlapped, spi::kSuccess);
}

void Listener::cancel_takers() {
  for (const Taker& taker : takers_) {
    taker.connector->await_request(nullptr);
    file().finish(taker.overlapped, spi::kCanceled);
  }
  takers_.clear();
}

}  // namespace ndverbs::soft
