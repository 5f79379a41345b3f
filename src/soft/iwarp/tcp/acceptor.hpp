#pragma once

#include <list>

#include "soft/reactor.hpp"
#include "soft/transport.hpp"

namespace ndverbs::soft::iwarp {

class MapperServer;
class TcpTransport;

// A listening socket, and the connections on it that have not yet made their request.
class TcpAcceptor final : public Acceptor, private os::Poller::Watcher {
 public:
  TcpAcceptor(TcpTransport& transport, AcceptorEvents& events);

  HRESULT bind(const os::SocketAddress& address) override;
  os::SocketAddress address() const override { return address_; }
  HRESULT listen() override;

 private:
  // A link reports its request as if that were a reply.
  struct Handshake final : ConnectionEvents {
    explicit Handshake(TcpAcceptor& owner) : port(owner) {}
    void on_reply(ConnParams&& peers) noexcept override;
    void on_closed(HRESULT cause, ConnParams refusal) noexcept override;

    TcpAcceptor& port;
    std::list<Handshake>::iterator place;
    ConnectionHandle connection;
  };

  void on_ready(os::SocketEvents events) noexcept override;
  os::SocketError admit_one() noexcept;
  bool make_room() noexcept;
  void rest() noexcept;

  TcpTransport& transport_;
  AcceptorEvents& events_;
  os::SocketAddress address_;
  os::TcpSocket socket_;
  os::Poller::Watch watch_;
  std::shared_ptr<MapperServer> mapper_;
  Reactor::Timer rest_timer_;
  std::list<Handshake> handshakes_;  // Oldest first.
};

}  // namespace ndverbs::soft::iwarp
