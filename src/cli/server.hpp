// The peer of doctor, selftest, ping and bench. Each client gets a thread and a zeroed buffer of
// its own.
#pragma once

#include <functional>
#include <future>

#include "cli/protocol.hpp"

namespace ndverbs::cli {

class Server {
 public:
  // Called for each connection when it is over, on the thread that runs the server.
  using OnClient = std::function<void(const os::SocketAddress& client, const std::string& outcome)>;

  Server(const std::string& provider, const os::SocketAddress& address);
  ~Server() { stop(); }

  const os::SocketAddress& address() const noexcept { return address_; }
  const char* provider() const noexcept { return info_->fabric_attr->prov_name; }

  // Serves until stop(), or until `max_clients` have come and gone if that is not 0.
  void run(std::uint64_t max_clients, const OnClient& on_client);
  void stop() noexcept { stopping_.store(true); }

 private:
  struct Client {
    os::SocketAddress address;
    std::future<std::string> outcome;
  };

  std::future<std::string> admit(ConnectionEvent request);
  std::string converse(fi_info& request, const Hello& hello);

  Owned<fi_info> info_;
  Owned<fid_fabric> fabric_;
  Owned<fid_eq> requests_;
  Owned<fid_pep> listener_;
  os::SocketAddress address_;
  std::atomic<bool> stopping_{false};
  std::list<Client> clients_;
};

}  // namespace ndverbs::cli
