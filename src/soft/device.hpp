#pragma once

#include <memory>

#include "soft/peer_log.hpp"
#include "soft/reactor.hpp"
#include "soft/settings.hpp"
#include "soft/transport.hpp"

namespace ndverbs::soft {

// One protocol on all local addresses: the part of an adapter that does I/O.
class Device {
 public:
  // RoCE has only one UDP port, so all of a process's openings share its device.
  static std::shared_ptr<Device> open(spi::Transport protocol);

  explicit Device(spi::Transport protocol);
  Device(const Device&) = delete;
  Device& operator=(const Device&) = delete;
  // Gives closing connections a moment to finish.
  ~Device();

  spi::Transport protocol() const { return protocol_; }
  const Settings& settings() const { return settings_; }
  PeerLog& peer_log() { return peer_log_; }
  Reactor& reactor() { return reactor_; }
  Transport& transport() { return *transport_; }

 private:
  spi::Transport protocol_;
  Settings settings_ = Settings::from_environment();
  PeerLog peer_log_;
  Reactor reactor_;
  std::unique_ptr<Transport> transport_;
};

}  // namespace ndverbs::soft
