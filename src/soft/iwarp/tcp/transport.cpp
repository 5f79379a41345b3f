#include "soft/iwarp/tcp/transport.hpp"

#include "soft/iwarp/tcp/acceptor.hpp"

namespace ndverbs::soft::iwarp {

static_assert(Batch::kMaxSlices <= os::TcpSocket::kMaxSlices);

TcpTransport::TcpTransport(Device& device)
    : device_(device),
      mapper_client_(device.reactor(), staging()),
      links_(device.reactor()),
      inspection_(device.reactor(), [this] { inspect_links(); }) {}

LinkHandle TcpTransport::create_link() {
  if (inspection_.when() == kNever) inspection_.set(Clock::now() + device_.settings().timeout);
  // Not as a link ends: that may be inside links_.for_each, where no other link may be closed.
  stragglers_.trim();
  return links_.create(*this);
}

// Keep-alives cover only an idle connection.
void TcpTransport::inspect_links() {
  links_.for_each([](TcpLink& link) { link.end_if_ignored(); });
  if (!links_.empty()) inspection_.set(Clock::now() + device_.settings().timeout / 4);
}

void TcpTransport::disconnect_all() noexcept {
  links_.for_each([](TcpLink& link) { link.abort(spi::kCanceled); });
}

void TcpTransport::abandon_farewells() noexcept {
  links_.for_each([](TcpLink& link) {
    if (!link.is_closed()) link.close();
  });
}

bool TcpTransport::has_farewells() const {
  return links_.any_of([](const TcpLink& link) { return !link.is_closed(); });
}

std::size_t TcpTransport::undelivered_bytes() {
  std::size_t total = 0;
  links_.for_each([&total](const TcpLink& link) { total += link.undelivered_bytes(); });
  return total;
}

std::shared_ptr<MapperServer> TcpTransport::mapper_server_for(const os::SocketAddress& host) {
  std::erase_if(mapper_servers_, [](const auto& server) { return server.expired(); });
  for (const auto& known : mapper_servers_) {
    if (auto server = known.lock(); server->address().same_host(host)) return server;
  }
  auto server = std::make_shared<MapperServer>(device_, staging(), host);
  mapper_servers_.push_back(server);
  return server;
}

std::unique_ptr<Port> TcpTransport::create_port(PortEvents& events) {
  return std::make_unique<TcpPort>(*this, events);
}

}  // namespace ndverbs::soft::iwarp
