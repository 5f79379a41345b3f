#pragma once

#include <list>

#include "soft/roce/cm/connection_manager.hpp"
#include "soft/roce/udp/queue_pair.hpp"

namespace ndverbs::soft::roce {

// Fills in a queue pair's attributes from the connection manager's messages, and opens and closes
// the queue pair as the connection comes and goes.
class CmConnection final : public Connection,
                           private ConnectionManager::Observer,
                           private UdpQueuePair::Observer {
 public:
  explicit CmConnection(UdpTransport& transport);
  void set_place(std::list<CmConnection>::iterator place) { place_ = place; }

  // Makes this the passive side of a REQ, and returns the peer's parameters.
  ConnParams take_request(UdpEndpoint& endpoint, ConnectionManager::Id id, const Path& path,
                          CmParams&& peers);
  bool is_between(const UdpEndpoint& endpoint, const os::SocketAddress& peer) const {
    return endpoint_ == &endpoint && peer_.same_host(peer);
  }
  void on_icmp_error(os::SocketError error);
  // Does nothing to a connection that is only bound.
  void disconnect() {
    if (id_ != 0) tear_down(spi::kCanceled, false);
  }

  HRESULT bind(const os::SocketAddress& local) override;
  void connect(const os::SocketAddress& peer, WorkQueues& queues, TransportQueuePair* queue_pair,
               ConnParams ours) noexcept override;
  void complete() noexcept override;
  void accept(WorkQueues& queues, TransportQueuePair* queue_pair,
              ConnParams ours) noexcept override;
  void reject(ConstBytes private_data) noexcept override;

 private:
  void release() noexcept override;
  void on_reply(CmParams&& peers) noexcept override;
  void on_established() noexcept override;
  void on_closed(HRESULT cause, ConnParams&& rejection) noexcept override;
  void on_early_packet() noexcept override;
  std::optional<Time> on_unanswered_probe(Time now) override;
  void on_aborted(HRESULT cause) noexcept override;

  HRESULT find_route();
  CmParams make_cm_params(ConnParams&& ours);
  ConnParams adopt(CmParams&& peers);
  void tear_down(HRESULT cause, bool keep_unexpected, ConnParams rejection = {});

  UdpTransport& transport_;
  std::list<CmConnection>::iterator place_;
  UdpEndpoint* endpoint_ = nullptr;
  // The endpoint's times_drained() when the REQ was sent or received.
  std::uint64_t began_at_drain_ = 0;
  ConnectionManager::Id id_ = 0;
  QpAttributes attributes_;
  std::uint32_t ird_ = kMaxReadsInFlight;
  // Set from connect() or accept() until the connection ends.
  UdpQueuePair* queue_pair_ = nullptr;
};

}  // namespace ndverbs::soft::roce
