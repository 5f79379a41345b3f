#include "core/cm/disconnection.hpp"

namespace ndverbs::core {

Disconnection::Disconnection(Dispatcher& dispatcher, Owner& owner)
    : owner_(owner),
      notify_(dispatcher, [this](HRESULT status) { owner_.on_peer_disconnect(status); }),
      disconnect_(dispatcher, [this](HRESULT) { flush(); }),
      timer_starter_(dispatcher,
                     [this](HRESULT) {
                       if (is_pending()) timer_.start(os::Clock::now() + kTimeout);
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
  NDVERBS_ASSERT(control_mutex.is_owned());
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
  NDVERBS_ASSERT(control_mutex.is_owned());
  if (!is_pending()) return;
  timer_.stop();
  std::exchange(unflushed_, nullptr)->Flush();
  owner_.on_flushed();
}

void Disconnection::reap(os::Lock& control) noexcept {
  if (is_pending()) disconnect_.reap(control);
  if (connector_ != nullptr) connector_->CancelOverlappedRequests();
  for (OverlappedRequest* request : {&notify_, &disconnect_, &timer_starter_})
    request->reap(control);
}

}  // namespace ndverbs::core
