// The end of an established connection, as ND sees it: the peer's disconnect, and ours.
//
// On iWARP, Disconnect is TCP's close, which must first deliver sends that have completed already.
// A card resets the connection instead if the queue pair is flushed or released meanwhile, or the
// request is cancelled. So all three are put off, and this object may outlive its Connection.
#pragma once

#include <array>
#include <chrono>

#include "core/dispatcher.hpp"

namespace ndverbs::core {

// Calls are made with control_mutex held. It must be reaped before it is destroyed.
class Disconnection {
 public:
  class Owner {
   public:
    virtual void on_peer_disconnect(HRESULT status) noexcept = 0;
    // Our Disconnect is no longer pending, and the queue pair has been flushed.
    virtual void on_flushed() noexcept = 0;

   protected:
    ~Owner() = default;
  };

  using CompletionQueues = std::array<spi::IND2CompletionQueue*, 2>;

  Disconnection(Dispatcher& dispatcher, Owner& owner);

  void watch(spi::IND2Connector& connector) noexcept;
  // Follows watch(). Unless it is `graceful`, the queue pair is flushed before this returns.
  void start(spi::IND2QueuePair& queue_pair, bool graceful) noexcept;
  bool is_pending() const noexcept { return unflushed_ != nullptr; }

  // For an owner that goes while is_pending(). This keeps ND's objects until the Disconnect is
  // over, and the result expires once they have been released.
  std::weak_ptr<const void> outlive_owner(const CompletionQueues& queues) noexcept;
  bool is_released() const noexcept { return unreleased_ == nullptr; }

  // Cancels the requests, and waits for the dispatcher to collect them.
  void reap(os::Lock& control) noexcept;

 private:
  // A Linux peer closes its half only when its program does, which may be never.
  static constexpr std::chrono::seconds kTimeout{1};

  void on_request_over() noexcept;
  void flush() noexcept;

  Owner* owner_;
  spi::IND2Connector* connector_ = nullptr;
  spi::IND2QueuePair* unflushed_ = nullptr;
  std::shared_ptr<const void> unreleased_ = std::make_shared<char>();
  std::array<spi::Ref<spi::IUnknown>, 4> kept_;  // In the order of their release.
  Request notify_;
  Request disconnect_;
  Request timer_starter_;
  Timer timer_;
};

}  // namespace ndverbs::core
