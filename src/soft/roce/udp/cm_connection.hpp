#pragma once

#include <list>

#include "soft/reactor.hpp"
#include "soft/roce/cm/connection_manager.hpp"
#include "soft/roce/rc/queue_pair.hpp"
#include "soft/transport.hpp"

namespace ndverbs::soft::roce {

class UdpEndpoint;
class UdpTransport;

// Joins one connection's engine to the connection manager and to its endpoint.
class UdpLink final : public Link, private ConnectionManager::Observer {
 public:
  explicit UdpLink(UdpTransport& transport);
  void set_place(std::list<UdpLink>::iterator place) { place_ = place; }

  // Makes this the passive side of a request, and gives what that offers.
  Offer take_request(UdpEndpoint& endpoint, ConnectionManager::Id id, const Path& path,
                     Announcement&& peers);
  bool is_between(const UdpEndpoint& endpoint, const os::SocketAddress& peer) const {
    return endpoint_ == &endpoint && peer_.same_host(peer);
  }
  bool is_open() const { return connection_ != nullptr; }
  // Follow one or more of these with answer().
  void receive(const Packet& packet, Time now);
  void answer();
  bool discards(const Header& header) const {
    return connection_ && connection_->responder().discards(header);
  }
  void on_socket_empty();
  void on_refusal(os::SocketError error);
  // Does nothing to a link that is only bound.
  void disconnect() {
    if (id_ != 0) end(spi::kCanceled, false);
  }

  HRESULT bind(const os::SocketAddress& local) override;
  void connect(const os::SocketAddress& peer, WorkQueues& queues, Offer ours) noexcept override;
  void complete() noexcept override;
  void accept(WorkQueues& queues, Offer ours) noexcept override;
  void reject(ConstBytes private_data) noexcept override;

  void transmit() override { transmit_in(envelope_); }
  void resume_receiving() override {
    if (connection_ && connection_->responder().awaits_empty_backlog()) transmit();
  }
  void abort(HRESULT cause) override { end(cause, false); }

 private:
  void release() noexcept override;
  void on_reply(Announcement&& peers) noexcept override;
  void on_established() noexcept override;
  void on_closed(HRESULT cause, Offer&& refusal) noexcept override;

  HRESULT find_route();
  Announcement announce(Offer&& ours);
  Offer adopt(Announcement&& peers);
  void open();
  void transmit_in(const Envelope& envelope);
  void on_deadline();
  void end_for_fault();
  void end(HRESULT cause, bool keep_held, Offer refusal = {});

  UdpTransport& transport_;
  std::list<UdpLink>::iterator place_;
  UdpEndpoint* endpoint_ = nullptr;
  std::uint64_t began_at_drain_ = 0;  // The endpoint's count, at the time of the request.
  Envelope envelope_;
  ConnectionManager::Id id_ = 0;
  std::uint32_t queue_pair_ = 0;
  Terms terms_;
  std::uint8_t traffic_class_;
  std::uint32_t inbound_reads_ = kMaxReadsInFlight;
  WorkQueues* queues_ = nullptr;
  std::unique_ptr<Connection> connection_;
  bool established_ = false;
  Reactor::Timer timer_;
};

}  // namespace ndverbs::soft::roce
