#pragma once

#include <list>
#include <vector>

#include "soft/iwarp/tcp/mapper_socket.hpp"
#include "soft/network_stack.hpp"

namespace ndverbs::soft::iwarp {

// Answers callers' port mappers on one local address, or on a wildcard. Without an answer a Linux
// caller waits 10 s. Whoever holds the UDP port answers for every process, so if it is taken we
// only wait for it to be free.
class MapperServer final : private MapperSocket::Events {
 public:
  MapperServer(NetworkStack& stack, Bytes scratch, const os::SocketAddress& host);

  [[nodiscard]] const os::SocketAddress& address() const { return address_; }

 private:
  void take_or_yield_port() noexcept;
  void serve_each_address() noexcept;
  bool serves(const os::SocketAddress& listener, const os::SocketAddress& sender) noexcept;
  void on_message(const MapperMessage& message, const os::SocketAddress& from) noexcept override;

  NetworkStack& stack_;
  Bytes scratch_;
  os::SocketAddress address_;
  std::vector<os::LocalAddress> local_addresses_;
  Time local_addresses_expiry_ = Time::min();
  MapperSocket socket_;
  Reactor::Timer timer_;
  std::list<MapperServer> per_address_;  // In place of a wildcard that could not be bound.
};

}  // namespace ndverbs::soft::iwarp
