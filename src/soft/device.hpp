#pragma once

#include <memory>

#include "soft/peer_log.hpp"
#include "soft/reactor.hpp"
#include "soft/settings.hpp"
#include "soft/transport.hpp"

namespace ndverbs::soft {

// One protocol on one local address: the part of an adapter that does I/O.
class Device {
 public:
  Device(const os::SocketAddress& address, spi::Transport protocol);
  Device(const Device&) = delete;
  Device& operator=(const Device&) = delete;
  // Gives closing connections a moment to finish.
  ~Device();

  const os::SocketAddress& address() const { return address_; }
  spi::Transport protocol() const { return protocol_; }
  const Settings& settings() const { return settings_; }
  PeerLog& peer_log() { return peer_log_; }
  Reactor& reactor() { return reactor_; }
  Transport& transport() { return *transport_; }

 private:
  os::SocketAddress address_;
  spi::Transport protocol_;
  Settings settings_ = Settings::from_environment();
  PeerLog peer_log_;
  Reactor reactor_;
  std::unique_ptr<Transport> transport_;
};

}  // namespace ndverbs::soft
