#pragma once

#include <functional>
#include <map>

#include "os/random.hpp"
#include "soft/iwarp/tcp/mapper_socket.hpp"

namespace ndverbs::soft::iwarp {

// Asks peers' port mappers, through one socket for each address family.
class MapperClient final : private MapperSocket::Events {
 public:
  class Query;

  MapperClient(Reactor& reactor, Bytes scratch);

 private:
  MapperSocket& socket_for(int family) { return family == AF_INET ? ipv4_ : ipv6_; }
  void on_message(const MapperMessage& message, const os::SocketAddress& from) noexcept override;
  void on_icmp_error(const os::SocketAddress& host) noexcept override;

  Reactor& reactor_;
  os::RandomNumbers random_;
  std::map<std::uint64_t, Query*> queries_;  // By handle.
  MapperSocket ipv4_;
  MapperSocket ipv6_;
};

// One connection's request for the TCP port to connect to.
class MapperClient::Query {
 public:
  // `on_result` is given the port, which is the one that was asked for unless a mapper has named
  // another. It runs outside any other callback.
  Query(MapperClient& client, std::function<void(std::uint16_t port)> on_result);
  Query(const Query&) = delete;
  Query& operator=(const Query&) = delete;
  ~Query() { cancel(); }

  // Does nothing if no socket can be opened, since most peers can be reached without a mapper.
  void start(const os::SocketAddress& caller, const os::SocketAddress& listener);
  [[nodiscard]] bool is_pending() const { return pending_; }
  // From now on the result comes within MapperTimeouts::kAnswerTimeout.
  void on_connect_failed();
  void cancel();

 private:
  friend MapperClient;

  void send(const MapperMessage& message);
  void settle(std::uint16_t port);
  void on_deadline();

  MapperClient& client_;
  std::function<void(std::uint16_t)> on_result_;
  MapperMessage request_;
  MapperTimeouts timeouts_;
  std::optional<std::uint16_t> result_;
  bool pending_ = false;
  Reactor::Timer timer_;
};

}  // namespace ndverbs::soft::iwarp
