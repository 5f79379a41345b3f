// Finds out whether a host is up, by an answer from its kernel and not from any program.
#pragma once

#include "os/socket.hpp"

namespace ndverbs::os {

// Sends empty datagrams to traceroute's UDP port, which is kept closed so that a host answers with
// ICMP's "port unreachable". A firewall may drop either.
class HostProbe {
 public:
  // The ports of both addresses are ignored. Each call must pass the same two addresses.
  SocketError send(const SocketAddress& local, const SocketAddress& host) noexcept;
  // Whether the host has answered since the last call. Ask before each further send().
  bool take_answer() noexcept;

 private:
  Socket socket_;
};

}  // namespace ndverbs::os
