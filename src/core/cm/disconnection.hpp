// The end of an established connection, as ND sees it: the peer's disconnect, and ours.
//
// On iWARP, Disconnect is TCP's close, which must first deliver sends that have completed already.
// A card resets the connection instead if the queue pair is flushed or released meanwhile, or the
// request is cancelled. So all three wait for the Disconnect, for a second at most.
#pragma once

#include <chrono>

#include "core/cm/dispatcher.hpp"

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

  Disconnection(Dispatcher& dispatcher, Owner& owner);

  void watch(spi::IND2Connector& connector) noexcept;
  // Follows watch(). Unless it is `graceful`, the queue pair is flushed before this returns.
  void start(spi::IND2QueuePair& queue_pair, bool graceful) noexcept;
  bool is_pending() const noexcept { return unflushed_ != nullptr; }

  // Waits for our Disconnect, since the driver may use the program's buffers until that is over.
  // Then cancels the other requests, and waits for the dispatcher to collect them.
  void reap(os::Lock& control) noexcept;

 private:
  // A Linux peer closes its half only when its program does, which may be never.
  static constexpr std::chrono::seconds kTimeout{1};

  void flush() noexcept;

  Owner& owner_;
  spi::IND2Connector* connector_ = nullptr;
  spi::IND2QueuePair* unflushed_ = nullptr;
  OverlappedRequest notify_;
  OverlappedRequest disconnect_;
  OverlappedRequest timer_starter_;
  Timer timer_;
};

}  // namespace ndverbs::core
