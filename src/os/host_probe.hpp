// Draws an answer from a host's system, whatever its programs are doing.
#pragma once

#include "os/socket.hpp"

namespace ndverbs::os {

// Sends empty datagrams to traceroute's UDP port, which is kept closed so that a host answers with
// ICMP's "port unreachable". A firewall may drop either.
class HostProbe {
 public:
  // The ports of both addresses are ignored. Each call must name the same two.
  SocketError send(const SocketAddress& local, const SocketAddress& host) noexcept;
  // Whether the host has answered since the last call. Ask before each further send().
  bool take_answer() noexcept;

 private:
  Socket socket_;
};

}  // namespace ndverbs::os
