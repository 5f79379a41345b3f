// Tells a peer whose process is stopped, as at a breakpoint, from one that has gone.
#pragma once

#include <list>
#include <optional>

#include "os/host_probe.hpp"
#include "soft/reactor.hpp"
#include "soft/roce/cm/connection_manager.hpp"

namespace ndverbs::soft::roce {

// A process counts as stopped only while both of these hold:
//  - Its host reports a closed UDP port to us. So the host is alive, and would have reported RoCE's
//    port too if the process had ended.
//  - Its connection manager does not answer. One that does belongs to a running process, or to a
//    system, that no longer knows the connection.
// Behind a firewall that drops the probe or its answer, a stopped process thus counts as gone.
// All connections to a host share its probes, since systems limit their rate of ICMP errors.
class SilentHosts {
 public:
  SilentHosts(Reactor& reactor, ConnectionManager& manager, Duration timeout);

  // The last time that the peer was seen to be stopped. Calling this keeps the probes going.
  std::optional<Time> last_seen_stopped(const Path& hosts, Time now) noexcept;
  void on_mad(const Path& hosts, Time now) noexcept;

 private:
  struct Host {
    Path path;
    os::HostProbe probe{};
    std::optional<Time> probed_at{};
    std::optional<Time> manager_heard_at{};
    std::optional<Time> seen_stopped_at{};
  };

  Host* find(const Path& hosts) noexcept;
  void forget_unused() noexcept;

  ConnectionManager& manager_;
  Duration timeout_;
  std::list<Host> hosts_;
  Reactor::Timer sweep_;
};

}  // namespace ndverbs::soft::roce
