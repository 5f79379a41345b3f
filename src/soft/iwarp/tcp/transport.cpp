#include "soft/iwarp/tcp/transport.hpp"

#include "soft/iwarp/tcp/acceptor.hpp"

namespace ndverbs::soft::iwarp {

static_assert(Batch::kMaxSlices <= os::TcpSocket::kMaxSlices);

TcpTransport::TcpTransport(NetworkStack& stack)
    : stack_(stack),
      mapper_client_(stack.reactor(), staging()),
      connections_(stack.reactor()),
      inspection_(stack.reactor(), [this] { inspect_connections(); }) {}

ConnectionHandle TcpTransport::create_connection() {
  if (inspection_.when() == kNever) inspection_.set(Clock::now() + stack_.settings().timeout);
  // Trimming is done here and not when a connection ends, which may be inside
  // connections_.for_each(), where no other connection may be closed.
  lingering_sockets_.trim();
  return connections_.create(*this);
}

// Ends connections whose peer acknowledges nothing. TCP's keep-alives cover only idle ones.
void TcpTransport::inspect_connections() {
  connections_.for_each([](TcpConnection& connection) { connection.end_if_ignored(); });
  if (!connections_.empty()) inspection_.set(Clock::now() + stack_.settings().timeout / 4);
}

void TcpTransport::disconnect_all() noexcept {
  connections_.for_each([](TcpConnection& connection) { connection.abort(spi::kCanceled); });
}

void TcpTransport::abandon_closing_connections() noexcept {
  connections_.for_each([](TcpConnection& connection) {
    if (!connection.is_closed()) connection.close();
  });
}

bool TcpTransport::has_closing_connections() const {
  return connections_.any_of(
      [](const TcpConnection& connection) { return !connection.is_closed(); });
}

std::size_t TcpTransport::undelivered_bytes() {
  std::size_t total = 0;
  connections_.for_each(
      [&total](const TcpConnection& connection) { total += connection.undelivered_bytes(); });
  return total;
}

std::shared_ptr<MapperServer> TcpTransport::mapper_server_for(const os::SocketAddress& host) {
  std::erase_if(mapper_servers_, [](const auto& server) { return server.expired(); });
  for (const auto& known : mapper_servers_) {
    if (auto server = known.lock(); server->address().same_host(host)) return server;
  }
  auto server = std::make_shared<MapperServer>(stack_, staging(), host);
  mapper_servers_.push_back(server);
  return server;
}

std::unique_ptr<Acceptor> TcpTransport::create_acceptor(AcceptorEvents& events) {
  return std::make_unique<TcpAcceptor>(*this, events);
}

}  // namespace ndverbs::soft::iwarp
