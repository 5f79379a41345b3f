#include "cli/server.hpp"

#include "cli/commands.hpp"
#include "cli/output.hpp"

namespace ndverbs::cli {
namespace {

// With kLargestTransfer, these bound the memory that unknown clients can make the server use.
constexpr std::size_t kMaxClients = 8;
constexpr std::chrono::minutes kIdleTimeout(20);

}  // namespace

Server::Server(const std::string& provider, const os::SocketAddress& address)
    : info_(find_provider(provider, address, {})),
      fabric_(open_fabric(*info_)),
      requests_(open_event_queue(*fabric_)),
      listener_(opened<fid_pep>("listen on " + address.text(), [&](fid_pep** listener) {
        return fi_passive_ep(fabric_.get(), info_.get(), listener, nullptr);
      })) {
  must(fi_pep_bind(listener_.get(), &requests_->fid, 0), "bind the listener");
  must(fi_listen(listener_.get()), "listen on " + address.text());
  sockaddr_storage name{};
  std::size_t length = sizeof name;
  must(fi_getname(&listener_->fid, &name, &length), "read the listener's address");
  address_ = os::SocketAddress::from(&name, length).value_or(address);
}

void Server::run(std::uint64_t max_clients, const OnClient& on_client) {
  for (std::uint64_t served = 0; !stopping_.load() && (max_clients == 0 || served < max_clients);) {
    auto event = next_connection_event(*requests_, os::deadline_after(50));
    served += clients_.remove_if([&](Client& client) {
      if (client.outcome.wait_for(std::chrono::seconds(0)) == std::future_status::timeout)
        return false;
      on_client(client.address, client.outcome.get());
      return true;
    });
    if (!event || !event->request) continue;
    if (max_clients != 0 && served + clients_.size() >= max_clients) {
      fi_reject(listener_.get(), event->request->handle, nullptr, 0);
      continue;
    }
    const auto client =
        os::SocketAddress::from(event->request->dest_addr, event->request->dest_addrlen);
    clients_.push_back({client.value_or(os::SocketAddress{}), admit(std::move(*event))});
  }
}

std::future<std::string> Server::admit(ConnectionEvent request) {
  const auto hello = Hello::decode(request.data);
  const char* rejection = nullptr;
  if (clients_.size() >= kMaxClients) rejection = "refused: there are too many clients";
  if (hello && hello->size > kLargestTransfer)
    rejection = "refused: it asked for too large a buffer";
  if (!hello) rejection = "refused: it is not the ndverbs command";
  if (rejection != nullptr) {
    fi_reject(listener_.get(), request.request->handle, nullptr, 0);
    return std::async(std::launch::deferred, [rejection] { return std::string(rejection); });
  }
  return std::async(std::launch::async, [this, hello, info = std::move(request.request)] {
    return converse(*info, *hello);
  });
}

std::string Server::converse(fi_info& request, const Hello& hello) {
  std::uint64_t echoes = 0;
  try {
    Connection connection(*fabric_, request, kIdleTimeout, &stopping_);
    // There are two buffers, so that a receive is posted even while one is being echoed.
    Region* const buffers[] = {&connection.add_region(hello.size, false),
                               &connection.add_region(hello.size, false)};
    for (Region* buffer : buffers) connection.post_receive(*buffer);
    connection.accept(Hello{hello.intact, hello.size,
                            connection.remote_of(connection.add_region(hello.size, true))}
                          .encode());
    if (hello.flag) {
      connection.post_send(connection.add_region(1, false), 1);
      connection.await_transmit();
    }
    for (;; ++echoes) {
      Region& buffer = *buffers[echoes % 2];
      connection.post_send(buffer, connection.await_receive());
      connection.await_transmit();
      connection.post_receive(buffer);
    }
  } catch (const ConnectionError& error) {
    return fmt::format("{} after {} messages", error.code == FI_ECANCELED ? "left" : error.what(),
                       echoes);
  } catch (const std::exception& error) {
    return error.what();
  }
}

ExitCode run_serve(const Options& options, Output& output) {
  Server server(options.provider, parse_address(options.address));
  output.line("listening on {} with the provider {}", server.address().text(), server.provider());
  output.document({{"event", "listening"},
                   {"address", server.address().host()},
                   {"port", server.address().port()},
                   {"provider", server.provider()}},
                  true);
  server.run(options.clients, [&](const os::SocketAddress& client, const std::string& outcome) {
    output.line("{}: {}", client.text(), outcome);
    output.document({{"event", "client"}, {"address", client.text()}, {"outcome", outcome}}, true);
  });
  return kOk;
}

}  // namespace ndverbs::cli
