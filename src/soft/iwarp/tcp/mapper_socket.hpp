#pragma once

#include "os/udp_socket.hpp"
#include "soft/iwarp/port_mapping.hpp"
#include "soft/reactor.hpp"

namespace ndverbs::soft::iwarp {

// Carries the port mapper's messages.
class MapperSocket final : private os::Poller::Watcher {
 public:
  // These events may send, but may not close the socket.
  class Events {
   public:
    virtual void on_message(const MapperMessage& message,
                            const os::SocketAddress& from) noexcept = 0;
    // ICMP reports that the host has no mapper, or cannot be reached.
    virtual void on_icmp_error(const os::SocketAddress& /*host*/) noexcept {}

   protected:
    ~Events() = default;
  };

  // `scratch` must hold any datagram. It is used only inside the reactor's call.
  MapperSocket(Reactor& reactor, Bytes scratch, Events& events);

  [[nodiscard]] bool is_open() const { return watch_ != nullptr; }
  os::SocketError open_at(const os::SocketAddress& local) noexcept;
  void close() noexcept;
  // A message that cannot be sent is lost, as it might be on the way.
  void send(const MapperMessage& message, const os::SocketAddress& to) noexcept;

 private:
  void on_ready(os::SocketEvents events) noexcept override;

  Reactor& reactor_;
  Bytes scratch_;
  Events& events_;
  os::UdpSocket socket_;
  os::Poller::Watch watch_;
};

}  // namespace ndverbs::soft::iwarp
