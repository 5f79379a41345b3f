#pragma once

#include <list>

#include "soft/nd/child.hpp"

namespace ndverbs::soft {

class Connector;

class Listener final : public OverlappedChild<spi::IND2Listener>, private AcceptorEvents {
 public:
  Listener(Adapter& adapter, File file) : OverlappedChild(adapter, std::move(file)) {}
  ~Listener() override;

  // Cancels the request of a connector that is going away. With the lock held.
  void withdraw(Connector& connector);

  HRESULT CancelOverlappedRequests() noexcept override;
  HRESULT Bind(const sockaddr* address, ULONG size) noexcept override;
  HRESULT Listen(ULONG backlog) noexcept override;
  HRESULT GetLocalAddress(sockaddr* address, ULONG* size) noexcept override;
  HRESULT GetConnectionRequest(spi::IUnknown* connector, OVERLAPPED* overlapped) noexcept override;

 private:
  // A connection request that the client has not yet collected. It leaves if the peer gives up.
  struct Request final : ConnectionEvents {
    explicit Request(std::list<Request>& owner) : queue(owner) {}
    void on_closed(HRESULT /*cause*/, ConnParams /*rejection*/) noexcept override {
      queue.erase(place);
    }

    std::list<Request>& queue;
    std::list<Request>::iterator place;
    ConnectionHandle connection;
    ConnParams peers;
  };

  // A GetConnectionRequest call that waits for a peer.
  struct PendingAccept {
    Connector* connector;
    OVERLAPPED* overlapped;
  };

  void on_request(ConnectionHandle connection, ConnParams peers) noexcept override;
  void give_to_pending_accept(ConnectionHandle connection, ConnParams peers);
  void cancel_pending_accepts();

  std::unique_ptr<Acceptor> acceptor_;
  std::size_t backlog_ = 0;  // Zero until it listens.
  std::list<Request> requests_;
  std::list<PendingAccept> pending_accepts_;
};

}  // namespace ndverbs::soft
