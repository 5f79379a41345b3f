// The part of rdma_resolve_addr that may take time: waiting for a host's link address.
#pragma once

#include "os/host_probe.hpp"
#include "verbs/alarm.hpp"

namespace ndverbs::verbs {

// ND leaves address resolution to Connect, which takes no timeout, so this class polls the system's
// neighbour table instead.
class NeighbourWait {
 public:
  // The handler runs once, on the dispatcher's thread.
  using OnEnd = std::function<void(bool resolved)>;

  // Returns null if there is nothing to wait for: the host is known, or is not on a local link.
  static std::unique_ptr<NeighbourWait> start(const os::SocketAddress& local,
                                              const os::SocketAddress& host,
                                              std::chrono::milliseconds timeout, OnEnd on_end);

  NeighbourWait(const os::SocketAddress& local, const os::SocketAddress& host,
                std::chrono::milliseconds timeout, OnEnd on_end);

 private:
  void look() noexcept;

  os::SocketAddress local_;
  os::SocketAddress host_;
  std::chrono::milliseconds timeout_;
  OnEnd on_end_;
  os::Deadline deadline_;
  std::chrono::milliseconds pause_{1};
  Alarm alarm_;  // Declared last, so that it is stopped before the other members are destroyed.
};

}  // namespace ndverbs::verbs
