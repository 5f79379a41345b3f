// Listening on an address. A wildcard takes one ND listener for each adapter's address.
#pragma once

#include <functional>
#include <memory>
#include <vector>

#include "core/cm/connector.hpp"

namespace ndverbs::core {

class Listener {
 public:
  // Runs on the dispatcher's thread, with control_mutex held. If it throws, or drops the request,
  // the request is refused.
  using OnRequest = std::function<void(const AdapterAddress&, std::unique_ptr<Connector>)>;

  // Likewise, once the last adapter that it listens on has been removed.
  using OnRemoval = std::function<void()>;

  // Binds at once. Port 0 means any free one, the same for every address.
  // As on Linux, IPv6's wildcard takes IPv4 too, unless `one_family`.
  Listener(const os::SocketAddress& address, OnRequest on_request, OnRemoval on_removal,
           bool one_family = false);
  // No handler runs after it.
  ~Listener();

  const os::SocketAddress& address() const noexcept { return address_; }

  // 0 leaves the backlog to the adapter.
  void listen(ULONG backlog);

 private:
  class Acceptor;

  void on_port_removed() noexcept;
  void bind_all(const std::vector<AdapterAddress>& devices, std::uint16_t port);

  os::SocketAddress address_;
  OnRequest on_request_;
  OnRemoval on_removal_;
  std::size_t ports_at_work_ = 0;
  std::shared_ptr<const AdapterAddresses> devices_;
  std::vector<std::unique_ptr<Acceptor>> acceptors_;
};

}  // namespace ndverbs::core
