#pragma once

#include <list>

#include "soft/reactor.hpp"
#include "soft/roce/cm/connection_manager.hpp"
#include "soft/roce/rc/queue_pair.hpp"
#include "soft/transport.hpp"

namespace ndverbs::soft::roce {

class UdpEndpoint;
class UdpTransport;

// Joins one RC queue pair to the connection manager and to its UDP endpoint.
class CmConnection final : public Connection, private ConnectionManager::Observer {
 public:
  explicit CmConnection(UdpTransport& transport);
  void set_place(std::list<CmConnection>::iterator place) { place_ = place; }

  // Makes this the passive side of a REQ, and returns the peer's parameters.
  ConnParams take_request(UdpEndpoint& endpoint, ConnectionManager::Id id, const Path& path,
                          CmParams&& peers);
  bool is_between(const UdpEndpoint& endpoint, const os::SocketAddress& peer) const {
    return endpoint_ == &endpoint && peer_.same_host(peer);
  }
  bool is_open() const { return queue_pair_ != nullptr; }
  // Call answer() after one or more calls of receive().
  void receive(const Packet& packet, Time now);
  void answer();
  bool discards(const TransportHeaders& header) const {
    return queue_pair_ && queue_pair_->responder().discards(header);
  }
  void on_socket_empty();
  void on_icmp_error(os::SocketError error);
  // Does nothing to a connection that is only bound.
  void disconnect() {
    if (id_ != 0) tear_down(spi::kCanceled, false);
  }

  HRESULT bind(const os::SocketAddress& local) override;
  void connect(const os::SocketAddress& peer, WorkQueues& queues,
               ConnParams ours) noexcept override;
  void complete() noexcept override;
  void accept(WorkQueues& queues, ConnParams ours) noexcept override;
  void reject(ConstBytes private_data) noexcept override;

  void transmit() override { transmit_in(pseudo_header_); }
  void resume_receiving() override {
    if (queue_pair_ && queue_pair_->responder().awaits_receives()) transmit();
  }
  void abort(HRESULT cause) override { tear_down(cause, false); }

 private:
  void release() noexcept override;
  void on_reply(CmParams&& peers) noexcept override;
  void on_established() noexcept override;
  void on_closed(HRESULT cause, ConnParams&& rejection) noexcept override;

  HRESULT find_route();
  CmParams make_cm_params(ConnParams&& ours);
  ConnParams adopt(CmParams&& peers);
  void open();
  void transmit_in(const IcrcPseudoHeader& pseudo_header);
  void on_deadline();
  void end_for_fault();
  void tear_down(HRESULT cause, bool keep_unexpected, ConnParams rejection = {});

  UdpTransport& transport_;
  std::list<CmConnection>::iterator place_;
  UdpEndpoint* endpoint_ = nullptr;
  // The endpoint's times_drained() when the REQ was sent or received.
  std::uint64_t began_at_drain_ = 0;
  IcrcPseudoHeader pseudo_header_;
  ConnectionManager::Id id_ = 0;
  std::uint32_t qpn_ = 0;
  QpAttributes attributes_;
  std::uint8_t traffic_class_;
  std::uint32_t ird_ = kMaxReadsInFlight;
  WorkQueues* queues_ = nullptr;
  std::unique_ptr<RcQueuePair> queue_pair_;
  bool established_ = false;
  Reactor::Timer timer_;
};

}  // namespace ndverbs::soft::roce
