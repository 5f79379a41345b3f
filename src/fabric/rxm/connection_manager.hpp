// An FI_EP_RDM endpoint's peers, and the connections to them, which are made on demand. Unless
// noted, a call is made with the endpoint's lock held.
#pragma once

#include <list>

#include "core/cm/listener.hpp"
#include "fabric/rxm/address_vector.hpp"
#include "fabric/rxm/connection.hpp"

namespace ndverbs::fabric::rxm {

struct Peer : rdm::Peer, std::enable_shared_from_this<Peer> {
  using rdm::Peer::Peer;

  Connection* current = nullptr;  // It may not be established yet.

  // While we try to reach the peer.
  base::IntrusiveList<Peer>::Node wanted{*this};
  os::Deadline wanted_since;
  os::Deadline next_attempt;
  os::Deadline last_polled;
  std::chrono::milliseconds pause{0};
  bool is_absent = false;  // The last attempt found no listener or no host.
  // Why we gave up, for a program that is still trying an inject. It holds until `deadline`.
  int unreported_error = 0;
  os::Deadline deadline;
  bool has_turned_away = false;

  // The peer's place in the address vector, as of AddressVector::changes().
  fi_addr_t index = FI_ADDR_NOTAVAIL;
  std::uint64_t index_as_of = 0;
};

class ConnectionManager final : private Connection::Owner {
 public:
  // Binds `address`. `wake` tells that progress() has work, and may be called on any thread.
  ConnectionManager(Domain& domain, rdm::Engine& engine, const os::SocketAddress& address,
                    std::function<void()> wake);
  // Closes the connections, after a short wait for what has been posted on them.
  ~ConnectionManager();

  // The address that peers know us by.
  os::SocketAddress name() const;
  void listen();

  const std::shared_ptr<Peer>& peer_at(const os::SocketAddress& address);
  // Starts connecting, unless that has begun already. A peer that is not there yet is tried again
  // until the time-out.
  void reach(Peer& peer) noexcept;
  // Cancels a request that waits for its connection. False if there is none.
  bool cancel(const void* context) noexcept;

  // False if there was nothing to do.
  bool progress() noexcept;
  // Asks for a call of `wake`. False if progress() has work already.
  bool arm(core::DirectWait* direct) noexcept;

 private:
  using Request = std::unique_ptr<core::Connector>;

  // How long a peer is tried that is not listening, and one that does not answer.
  struct Timeouts {
    std::chrono::milliseconds absent;
    std::chrono::milliseconds silent;
  };
  static Timeouts read_timeouts();

  // These run on the dispatcher, which only queues work.
  void on_change(Connection& connection) noexcept override;
  void on_request(Request request);
  void on_tick() noexcept;
  void signal() noexcept;

  NDVERBS_OUTLINE bool poll() noexcept;
  NDVERBS_OUTLINE void handle_events() noexcept;
  void update(Connection& connection) noexcept;
  void answer(Request& request);
  void retry_peers() noexcept;
  void connect(Peer& peer) noexcept;
  void give_up(Peer& peer, rdm::Failure failure, std::string_view reason) noexcept;
  Connection& open(Peer& peer);
  rdm::Failure close(Connection& connection, rdm::Failure failure) noexcept;

  std::function<void()> wake_;
  Timeouts timeouts_;

  os::Mutex events_mutex_;  // Guards the next two. No lock is taken under it.
  base::IntrusiveList<Connection> changed_;
  std::list<Request> requests_;
  std::atomic<bool> has_events_{false};

  Resources resources_;
  std::unordered_map<os::SocketAddress, std::shared_ptr<Peer>, HashAddress> peers_;
  std::size_t peers_after_sweep_ = 0;
  base::IntrusiveList<Peer> wanted_;
  std::unordered_map<Connection*, std::unique_ptr<Connection>> connections_;
  std::int32_t last_index_ = 0;
  bool is_closing_ = false;

  // While a peer is wanted, the dispatcher wakes a sleeping program to try again.
  std::atomic<bool> is_ticking_{false};
  core::OverlappedRequest tick_starter_;
  core::Timer ticker_;
  os::SocketAddress address_;
  std::optional<core::Listener> listener_;
};

}  // namespace ndverbs::fabric::rxm
