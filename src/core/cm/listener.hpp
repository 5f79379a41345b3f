// Listening on an address. A wildcard needs one ND listener for each address of each card.
#pragma once

#include <functional>
#include <memory>
#include <vector>

#include "core/cm/connector.hpp"

namespace ndverbs::core {

class Listener {
 public:
  // Handles a connection request, on the dispatcher's thread with control_mutex held. If the
  // handler throws or drops the connector, the request is rejected.
  using OnRequest = std::function<void(const AdapterAddress&, std::unique_ptr<Connector>)>;

  // Runs once the listener's last adapter has been removed, on the dispatcher's thread with
  // control_mutex held.
  using OnRemoval = std::function<void()>;

  // Binds at once. Port 0 picks a free port, the same one for every address. As on Linux, the IPv6
  // wildcard accepts IPv4 too, unless `one_family` is set.
  Listener(const os::SocketAddress& address, OnRequest on_request, OnRemoval on_removal,
           bool one_family = false);
  // No handler runs after the destructor returns.
  ~Listener();

  const os::SocketAddress& address() const noexcept { return address_; }

  // A backlog of 0 lets the adapter choose.
  void listen(ULONG backlog);

 private:
  class Acceptor;

  void on_adapter_removed() noexcept;
  void bind_all(const std::vector<AdapterAddress>& targets, std::uint16_t port);

  os::SocketAddress address_;
  OnRequest on_request_;
  OnRemoval on_removal_;
  std::size_t live_acceptors_ = 0;
  std::shared_ptr<const AdapterAddresses> known_;
  std::vector<std::unique_ptr<Acceptor>> acceptors_;
};

}  // namespace ndverbs::core
