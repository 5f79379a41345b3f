#pragma once

#include <memory>

#include "os/fork.hpp"
#include "os/mappings.hpp"
#include "soft/peer_log.hpp"
#include "soft/reactor.hpp"
#include "soft/settings.hpp"
#include "soft/transport.hpp"

namespace ndverbs::soft {

// One protocol on all local addresses: the part of an adapter that does I/O.
class NetworkStack {
 public:
  explicit NetworkStack(spi::Transport protocol);
  NetworkStack(const NetworkStack&) = delete;
  NetworkStack& operator=(const NetworkStack&) = delete;
  ~NetworkStack() { reactor_.stop(); }

  spi::Transport protocol() const { return protocol_; }
  const Settings& settings() const { return settings_; }
  const os::Mappings& mappings() const { return mappings_; }
  PeerLog& peer_log() { return peer_log_; }
  Reactor& reactor() { return reactor_; }
  Transport& transport() { return *transport_; }

 private:
  os::AtWork at_work_;
  spi::Transport protocol_;
  Settings settings_ = Settings::from_environment();
  os::Mappings mappings_;
  PeerLog peer_log_;
  Reactor reactor_;
  std::unique_ptr<Transport> transport_;
};

}  // namespace ndverbs::soft
