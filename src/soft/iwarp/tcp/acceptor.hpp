#pragma once

#include <list>

#include "soft/reactor.hpp"
#include "soft/transport.hpp"

namespace ndverbs::soft::iwarp {

class MapperServer;
class TcpTransport;

// A listening socket, and the connections on it that have not yet sent their MPA Request.
class TcpAcceptor final : public Acceptor, private os::Poller::Watcher {
 public:
  TcpAcceptor(TcpTransport& transport, AcceptorEvents& events);

  HRESULT bind(const os::SocketAddress& address) override;
  os::SocketAddress address() const override { return address_; }
  HRESULT listen() override;

 private:
  // Observes a connection until its MPA Request arrives, which is reported by on_reply().
  struct Handshake final : ConnectionEvents {
    explicit Handshake(TcpAcceptor& owner) : acceptor(owner) {}
    void on_reply(ConnParams&& peers) noexcept override;
    void on_closed(HRESULT cause, ConnParams rejection) noexcept override;

    TcpAcceptor& acceptor;
    std::list<Handshake>::iterator place;
    ConnectionHandle connection;
  };

  void on_ready(os::SocketEvents events) noexcept override;
  os::SocketError admit_one() noexcept;
  bool make_room() noexcept;
  void pause_accepting() noexcept;

  TcpTransport& transport_;
  AcceptorEvents& events_;
  os::SocketAddress address_;
  os::TcpSocket socket_;
  os::Poller::Watch watch_;
  std::shared_ptr<MapperServer> mapper_;
  Reactor::Timer pause_timer_;
  std::list<Handshake> handshakes_;  // Oldest first.
};

}  // namespace ndverbs::soft::iwarp
