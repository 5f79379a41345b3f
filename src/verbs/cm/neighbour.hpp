// The part of rdma_resolve_addr that may take time: waiting for a host's link address.
#pragma once

#include "os/host_probe.hpp"
#include "verbs/cm/alarm.hpp"

namespace ndverbs::verbs {

// ND leaves this to Connect, which takes no time-out, so we watch the system's own table instead.
class NeighbourWait {
 public:
  // Runs once, on the dispatcher's thread.
  using OnEnd = std::function<void(bool resolved)>;

  // Null if there is nothing to wait for: the host is known, or is not on a link of ours.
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
  os::Deadline give_up_at_;
  std::chrono::milliseconds pause_{1};
  Alarm alarm_;  // Last, so that it ends first.
};

}  // namespace ndverbs::verbs
