#pragma once

#include "soft/connection_list.hpp"
#include "soft/iwarp/tcp/connection.hpp"
#include "soft/iwarp/tcp/mapper_server.hpp"
#include "soft/network_stack.hpp"

namespace ndverbs::soft::iwarp {

// iWARP over the system's TCP. It owns the connections, which may outlive their ND objects.
class TcpTransport final : public Transport {
 public:
  explicit TcpTransport(NetworkStack& stack);

  std::uint32_t max_caller_data() const override { return kMaxPrivateData; }
  std::uint32_t max_callee_data() const override { return kMaxPrivateData; }
  ConnectionHandle create_connection() override;
  std::unique_ptr<Acceptor> create_acceptor(AcceptorEvents& events) override;
  void disconnect_all() noexcept override;
  void abandon_closing_connections() noexcept override;
  bool has_closing_connections() const override;

  std::size_t undelivered_bytes() override;

  NetworkStack& stack() { return stack_; }
  void retire(std::list<TcpConnection>::iterator connection) { connections_.retire(connection); }
  LingeringSockets& lingering_sockets() { return lingering_sockets_; }

  // No card is reached over loopback, so by default no port is mapped there.
  bool uses_port_mapper(const os::SocketAddress& host) const {
    return stack_.settings().port_mapper.value_or(!host.is_loopback());
  }
  MapperClient& mapper_client() { return mapper_client_; }
  // The listeners on one address share one server.
  std::shared_ptr<MapperServer> mapper_server_for(const os::SocketAddress& host);

  // These buffers serve one read or write at a time, so all connections share them.
  Batch& batch() { return *batch_; }
  Bytes staging() { return {staging_.get(), kStagingBytes}; }

 private:
  static constexpr std::size_t kStagingBytes = std::size_t{128} * 1024;

  static_assert(kStagingBytes >= os::UdpSocket::kReceiveSlotBytes);

  void inspect_connections();

  NetworkStack& stack_;
  std::unique_ptr<Batch> batch_ = std::make_unique_for_overwrite<Batch>();
  RawMemory staging_ = allocate_raw(kStagingBytes);
  MapperClient mapper_client_;
  std::vector<std::weak_ptr<MapperServer>> mapper_servers_;
  LingeringSockets lingering_sockets_;
  ConnectionList<TcpConnection> connections_;
  Reactor::Timer inspection_;
};

}  // namespace ndverbs::soft::iwarp
