// An RDMA_PS_UDP id's port on the adapter, through which it finds or names a UD queue pair.
#pragma once

#include <functional>

#include "core/device/adapter.hpp"
#include "spi/verbs_queue_pair.hpp"

namespace ndverbs::verbs {

class DatagramPort final : private spi::SidrEvents {
 public:
  // These are called with the adapter's lock held, so they must not call the adapter.
  struct Handlers {
    std::function<void(const spi::SidrRequest&)> on_request;
    std::function<void(const spi::SidrReply*)> on_reply;
  };

  // Binds `address`, which may be a wildcard or have port 0. An empty one gives a port that can
  // only reply.
  DatagramPort(const os::SocketAddress& address, Handlers handlers);

  const os::SocketAddress& address() const noexcept { return address_; }
  spi::ISidrPort& nd() const noexcept { return *port_; }

 private:
  void OnRequest(const spi::SidrRequest& request) noexcept override;
  void OnReply(const spi::SidrReply* reply) noexcept override { handlers_.on_reply(reply); }

  os::SocketAddress address_;
  Handlers handlers_;
  std::shared_ptr<core::Adapter> adapter_;
  spi::Ref<spi::ISidrPort> port_;  // Released first, so that no handler runs later.
};

}  // namespace ndverbs::verbs
