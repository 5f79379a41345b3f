#pragma once

#include <functional>

#include "soft/network_stack.hpp"

namespace ndverbs::soft {

// Delays the report of a disconnect until the client has received the messages that came before
// it, since their sender has seen them complete. All calls are made with the adapter's lock held.
class DisconnectDelay final : private DrainObserver {
 public:
  DisconnectDelay(NetworkStack& stack, std::function<void()> report);

  // Reports at once if no message waits.
  void start(WorkQueues& queues, const os::SocketAddress& peer);
  void cancel();

 private:
  void on_drained() override;
  void check_progress();

  NetworkStack& stack_;
  std::function<void()> report_;
  WorkQueues* queues_ = nullptr;
  os::SocketAddress peer_;
  std::uint64_t receives_posted_ = 0;
  Time last_progress_{};
  Reactor::Timer timer_;
};

}  // namespace ndverbs::soft
