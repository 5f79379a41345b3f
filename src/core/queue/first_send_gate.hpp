#pragma once

#include <chrono>
#include <optional>

#include "core/queue/deferred_sends.hpp"

namespace ndverbs::core {

class QueuePair;

// Keeps iWARP's first-send rule: the side that accepted may not send before the side that connected
// has. An accepting queue pair has a gate until it may send, and posts its requests there
// meanwhile.
//
// The gate exists on every adapter until Accept has finished, because the peer's first message can
// complete before that, and the program may answer it at once.
//
// defer() is called with the send queue's lock held, may_open() with the receive queue's, and all
// else with both.
class FirstSendGate {
 public:
  // How long to wait for the peer's first message. Empty means for ever.
  using Grace = std::optional<std::chrono::milliseconds>;

  FirstSendGate(QueuePair& queue_pair, DeferredSends room, Grace grace) noexcept;
  // Cancels the requests that have not been issued.
  ~FirstSendGate();
  FirstSendGate(const FirstSendGate&) = delete;
  FirstSendGate& operator=(const FirstSendGate&) = delete;

  HRESULT defer(const WorkRequest& work) noexcept;

  void on_established() noexcept { is_established_ = true; }
  bool may_open() const noexcept;
  // Hands the deferred requests to ND, as far as the first that it refuses.
  HRESULT issue_all() noexcept;

  Grace grace() const noexcept { return grace_; }

 private:
  bool awaits_first_message() const noexcept { return grace_ != std::chrono::milliseconds(0); }

  QueuePair& queue_pair_;
  DeferredSends deferred_;
  Grace grace_;
  std::size_t issued_ = 0;
  bool is_established_ = false;
};

}  // namespace ndverbs::core
