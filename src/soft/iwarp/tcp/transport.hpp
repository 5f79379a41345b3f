#pragma once

#include "soft/connection_list.hpp"
#include "soft/iwarp/tcp/connection.hpp"
#include "soft/iwarp/tcp/mapper_server.hpp"
#include "soft/network_stack.hpp"

namespace ndverbs::soft::iwarp {

// iWARP over the system's TCP. It owns the links, which may outlive their ND objects.
class TcpTransport final : public Transport {
 public:
  explicit TcpTransport(Device& device);

  std::uint32_t max_caller_data() const override { return kMaxPrivateData; }
  std::uint32_t max_callee_data() const override { return kMaxPrivateData; }
  LinkHandle create_link() override;
  std::unique_ptr<Port> create_port(PortEvents& events) override;
  void disconnect_all() noexcept override;
  void abandon_farewells() noexcept override;
  bool has_farewells() const override;

  std::size_t undelivered_bytes() override;

  Device& device() { return device_; }
  void retire(std::list<TcpLink>::iterator link) { links_.retire(link); }
  Stragglers& stragglers() { return stragglers_; }

  // No card is reached over loopback, so by default no port is mapped there.
  bool uses_port_mapper(const os::SocketAddress& host) const {
    return device_.settings().port_mapper.value_or(!host.is_loopback());
  }
  MapperClient& mapper_client() { return mapper_client_; }
  // The listeners on one address share it.
  std::shared_ptr<MapperServer> mapper_server_for(const os::SocketAddress& host);

  // These serve one read or write at a time, so all links share them.
  Batch& batch() { return *batch_; }
  Bytes staging() { return {staging_.get(), kStagingBytes}; }

 private:
  static constexpr std::size_t kStagingBytes = std::size_t{128} * 1024;

  static_assert(kStagingBytes >= os::UdpSocket::kReceiveSlotBytes);

  void inspect_links();

  Device& device_;
  std::unique_ptr<Batch> batch_ = std::make_unique_for_overwrite<Batch>();
  RawMemory staging_ = allocate_raw(kStagingBytes);
  MapperClient mapper_client_;
  std::vector<std::weak_ptr<MapperServer>> mapper_servers_;
  Stragglers stragglers_;
  LinkList<TcpLink> links_;
  Reactor::Timer inspection_;
};

}  // namespace ndverbs::soft::iwarp
