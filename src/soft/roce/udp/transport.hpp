#pragma once

#include <map>
#include <unordered_map>

#include "os/random.hpp"
#include "soft/connection_list.hpp"
#include "soft/roce/udp/closed_ports.hpp"
#include "soft/roce/udp/cm_connection.hpp"
#include "soft/roce/udp/endpoint.hpp"
#include "soft/roce/udp/forwarder.hpp"
#include "soft/roce/udp/sidr.hpp"
#include "soft/roce/udp/silent_hosts.hpp"

namespace ndverbs::soft::roce {

class UdpAcceptor;

// Whether a packet for one address could be for the other, whatever their ports.
bool overlap(const os::SocketAddress& one, const os::SocketAddress& other);

// RoCEv2 over the system's UDP: the endpoints, and the way from a packet to its queue pair.
class UdpTransport final : public Transport, private ConnectionManager::Host {
 public:
  explicit UdpTransport(NetworkStack& stack);

  std::uint32_t max_caller_data() const override { return kRequestDataBytes; }
  std::uint32_t max_callee_data() const override { return kReplyDataBytes; }
  std::uint32_t max_reject_data() const override { return kRejectDataBytes; }
  bool has_immediates() const override { return true; }
  std::span<const Counter> counters() const override { return drops_; }
  std::unique_ptr<TransportQueuePair> create_queue_pair(WorkQueues& queues) override {
    return std::make_unique<UdpQueuePair>(*this, queues);
  }
  std::unique_ptr<SidrPort> create_sidr_port(spi::SidrEvents& events) override {
    return std::make_unique<UdpSidrPort>(*this, events);
  }
  ConnectionHandle create_connection() override { return connections_.create(*this); }
  std::unique_ptr<Acceptor> create_acceptor(AcceptorEvents& events) override;
  void disconnect_all() noexcept override;
  bool has_closing_connections() const override { return manager_.has_closing_connections(); }

  NetworkStack& stack() { return stack_; }
  SilentHosts& silent_hosts() { return silent_hosts_; }
  SidrTable& sidr_table() { return sidr_table_; }
  ProcessTable& processes() { return processes_; }
  std::uint32_t random() { return random_(); }
  // A communication id or request id by which the holder of port 4791 can find this process.
  std::uint32_t random_id();
  // The caller may be about to change the manager's deadline, so the timer is set to read it again.
  ConnectionManager& manager() {
    manager_timer_.set(Time{});
    return manager_;
  }

  // An endpoint stays open for as long as the transport lasts.
  HRESULT open_endpoint(const os::SocketAddress& local, UdpEndpoint*& endpoint);
  // A wildcard covers the addresses that exist now, and succeeds if any of them can be opened.
  HRESULT open_endpoints(const os::SocketAddress& address);
  // The endpoint of `path.local` must be open.
  void send(const Path& path, Mad mad) noexcept override;
  std::uint32_t add_queue_pair(UdpQueuePair& queue_pair);
  void remove_queue_pair(std::uint32_t qpn);
  void retire(std::list<CmConnection>::iterator connection) { connections_.retire(connection); }

  std::uint16_t free_port();
  // Claims the port of `address` from other processes. Port 0 is replaced with a free one.
  // `is_ours` tells whether this process has a port already. Empty if the port is taken.
  template <class IsOurs>
  std::optional<ProcessTable::PortClaim> claim_port(PortSpace space, os::SocketAddress& address,
                                                    IsOurs is_ours) {
    constexpr int kAttempts = 64;
    const bool picks = address.port() == 0;
    for (int attempt = 0; attempt < (picks ? kAttempts : 1); ++attempt) {
      const os::SocketAddress wanted = picks ? address.with_port(free_port()) : address;
      if (is_ours(wanted)) continue;
      if (auto claim = processes().claim_port(space, wanted)) {
        address = wanted;
        return claim;
      }
    }
    return std::nullopt;
  }
  // An acceptor whose address overlaps `address`, or null.
  UdpAcceptor* find_acceptor(const os::SocketAddress& address) const;
  void add_acceptor(UdpAcceptor& acceptor);
  void remove_acceptor(const UdpAcceptor& acceptor);

  void take(UdpEndpoint& endpoint, std::span<os::ReceivedBurst> bursts) noexcept;
  void take_forwarded(UdpEndpoint& endpoint, std::span<os::ReceivedBurst> bursts) noexcept;
  void on_socket_empty(std::uint32_t qpn) noexcept;
  void on_icmp_error(const UdpEndpoint& endpoint, const os::IcmpError& failure) noexcept;

  // These buffers serve one system call at a time, so all endpoints share them.
  PacketBatch& batch() { return batch_; }
  std::byte* receive_storage() { return receive_storage_.get(); }
  std::span<os::ReceivedBurst> received_bursts() { return received_bursts_; }

 private:
  enum class Drop : std::uint8_t { kMalformed, kBadIcrc, kUnknownQueuePair, kWrongAddress };

  bool on_request(ConnectionManager::Id id, const Path& path, CmParams&& peers) noexcept override;

  void check_and_route(UdpEndpoint& endpoint, const Arrival& arrival, Packet& packet,
                       IcrcPseudoHeader& pseudo_header, Time now);
  void route(UdpEndpoint& endpoint, const os::SocketAddress& from, const Packet& packet, Time now);
  bool will_be_discarded(const TransportHeaders& header) const;
  void answer_current();
  void count(Drop drop) { ++drops_[static_cast<std::size_t>(drop)].value; }
  UdpEndpoint* find_endpoint(const os::SocketAddress& local);

  NetworkStack& stack_;
  os::RandomNumbers random_;
  ProcessTable processes_{random_()};
  Forwarder forwarder_{processes_};
  ClosedPorts closed_ports_;
  PacketBatch batch_;
  RawMemory receive_storage_ =
      allocate_raw(os::UdpSocket::kMaxReceivedBursts * os::UdpSocket::kReceiveSlotBytes);
  std::array<os::ReceivedBurst, os::UdpSocket::kMaxReceivedBursts> received_bursts_;
  std::array<Counter, 4> drops_{{{"dropped_malformed"},
                                 {"dropped_bad_icrc"},
                                 {"dropped_unknown_queue_pair"},
                                 {"dropped_wrong_address"}}};
  std::list<UdpEndpoint> endpoints_;
  ConnectionManager manager_;
  Reactor::Timer manager_timer_;
  SilentHosts silent_hosts_;
  SidrTable sidr_table_;
  Psn gsi_psn_ = 0;
  std::multimap<std::uint16_t, UdpAcceptor*> acceptors_;
  std::unordered_map<std::uint32_t, UdpQueuePair*> queue_pairs_;
  // A ring of the QPNs that were freed last, which add_queue_pair() avoids.
  std::array<std::uint32_t, 1024> freed_qpns_{};
  std::size_t freed_count_ = 0;
  ConnectionList<CmConnection> connections_;
  bool exiting_ = false;
  // A run of packets for one queue pair is answered once, at its end.
  UdpQueuePair* current_ = nullptr;
  std::uint32_t current_qpn_ = 0;
};

}  // namespace ndverbs::soft::roce
