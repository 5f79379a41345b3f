#include "core/disconnection.hpp"

namespace ndverbs::core {
namespace {

spi::Ref<spi::IUnknown> reference_to(spi::IUnknown& object) noexcept {
  object.AddRef();
  return spi::Ref<spi::IUnknown>(&object);
}

}  // namespace

Disconnection::Disconnection(Dispatcher& dispatcher, Owner& owner)
    : owner_(&owner),
      notify_(dispatcher,
              [this](HRESULT status) {
                if (owner_ != nullptr) owner_->on_peer_disconnect(status);
                on_request_over();
              }),
      disconnect_(dispatcher,
                  [this](HRESULT) {
                    flush();
                    on_request_over();
                  }),
      timer_starter_(dispatcher,
                     [this](HRESULT) {
                       if (is_pending()) timer_.start(os::Clock::now() + kTimeout);
                       on_request_over();
                     }),
      timer_(dispatcher, [this] {
        connector_->CancelOverlappedRequests();
        flush();
      }) {}

void Disconnection::watch(spi::IND2Connector& connector) noexcept {
  connector_ = &connector;
  notify_.start(connector,
                [&](OVERLAPPED* request) { return connector.NotifyDisconnect(request); });
}

void Disconnection::start(spi::IND2QueuePair& queue_pair, bool graceful) noexcept {
  unflushed_ = &queue_pair;
  HRESULT status = spi::kSuccess;
  disconnect_.start(*connector_,
                    [&](OVERLAPPED* request) { return status = connector_->Disconnect(request); });
  if (graceful && status == spi::kPending) {
    timer_starter_.post(spi::kSuccess);
  } else {
    flush();
  }
}

void Disconnection::flush() noexcept {
  if (!is_pending()) return;
  timer_.stop();
  std::exchange(unflushed_, nullptr)->Flush();
  if (owner_ != nullptr) {
    owner_->on_flushed();
  } else {
    connector_->CancelOverlappedRequests();  // NotifyDisconnect may still be pending.
  }
}

std::weak_ptr<const void> Disconnection::outlive_owner(const CompletionQueues& queues) noexcept {
  owner_ = nullptr;
  kept_ = {reference_to(*connector_), reference_to(*unflushed_), reference_to(*queues[0]),
           reference_to(*queues[1])};
  return unreleased_;
}

void Disconnection::on_request_over() noexcept {
  if (owner_ != nullptr || notify_.is_pending() || disconnect_.is_pending() ||
      timer_starter_.is_pending()) {
    return;
  }
  connector_ = nullptr;
  for (auto& object : kept_) object.reset();
  unreleased_.reset();
}

void Disconnection::reap(os::Lock& control) noexcept {
  if (connector_ != nullptr) connector_->CancelOverlappedRequests();
  for (Request* request : {&notify_, &disconnect_, &timer_starter_}) request->reap(control);
}

}  // namespace ndverbs::core
