#include "soft/iwarp/tcp/acceptor.hpp"

#include "soft/iwarp/tcp/transport.hpp"

namespace ndverbs::soft::iwarp {

TcpAcceptor::TcpAcceptor(TcpTransport& transport, AcceptorEvents& events)
    : transport_(transport), events_(events), pause_timer_(transport.stack().reactor(), [this] {
        if (!os::Poller::set_interest(*watch_, os::kReadable)) pause_accepting();
      }) {}

HRESULT TcpAcceptor::bind(const os::SocketAddress& address) {
  const os::SocketError error = socket_.open_listener_at(address);
  if (error == os::SocketError::kForbidden) return explain_forbidden_port(address);
  address_ = socket_.local_address();
  return status_of(error);
}

HRESULT TcpAcceptor::listen() {
  if (transport_.uses_port_mapper(address_)) mapper_ = transport_.mapper_server_for(address_);
  watch_ = transport_.stack().reactor().watch(socket_.handle(), *this);
  const HRESULT status = status_of(socket_.listen());
  if (status != spi::kSuccess) return status;
  return os::Poller::set_interest(*watch_, os::kReadable) ? spi::kSuccess
                                                          : spi::kInsufficientResources;
}

void TcpAcceptor::on_ready(os::SocketEvents events) noexcept {
  if ((events & os::kHungUp) != 0) {  // The system could not go on watching the socket.
    pause_accepting();
    return;
  }
  constexpr int kAcceptsPerTurn = 32;
  for (int accepted = 0; accepted < kAcceptsPerTurn; ++accepted) {
    const os::SocketError error = admit_one();
    if (error == os::SocketError::kWouldBlock) return;
    if (handshakes_.size() > kMaxPendingHandshakes) handshakes_.pop_front();
    if (error == os::SocketError::kNone || error == os::SocketError::kReset) continue;
    // Some systems report a lack of descriptors even when no connection waits. Only the first
    // attempt of a turn is sure to have had one.
    if (accepted > 0) return;
    if (error != os::SocketError::kNoResources || !make_room()) {
      transport_.stack().peer_log().write(base::LogLevel::kWarn,
                                          "cannot accept connections on {} for now: {}", address_,
                                          spi::status_name(status_of(error)));
      pause_accepting();
    }
    return;
  }
}

// Frees a socket: a lingering one, or else the oldest handshake, since a good client sends at once.
bool TcpAcceptor::make_room() noexcept {
  if (transport_.lingering_sockets().close_one()) return true;
  if (handshakes_.empty()) return false;
  handshakes_.pop_front();
  return true;
}

os::SocketError TcpAcceptor::admit_one() noexcept try {
  os::TcpSocket accepted;
  os::SocketAddress peer;
  const os::SocketError error = socket_.accept(accepted, peer);
  if (error != os::SocketError::kNone) return error;

  ConnectionHandle connection = transport_.create_connection();
  Handshake& handshake = handshakes_.emplace_back(*this);
  handshake.place = std::prev(handshakes_.end());
  handshake.connection = std::move(connection);
  handshake.connection->observe(handshake);
  static_cast<TcpConnection&>(*handshake.connection).await_request(std::move(accepted), peer);
  return os::SocketError::kNone;
} catch (const std::exception&) {
  return os::SocketError::kNoResources;
}

// The socket stays readable while we cannot accept, and watching it would spin.
void TcpAcceptor::pause_accepting() noexcept {
  os::Poller::set_interest(*watch_, 0);
  pause_timer_.set(Clock::now() + std::chrono::milliseconds(100));
}

void TcpAcceptor::Handshake::on_reply(ConnParams&& peers) noexcept {
  acceptor.events_.on_request(std::move(connection), std::move(peers));
  acceptor.handshakes_.erase(place);
}

void TcpAcceptor::Handshake::on_closed(HRESULT /*cause*/, ConnParams /*rejection*/) noexcept {
  acceptor.handshakes_.erase(place);
}

}  // namespace ndverbs::soft::iwarp
