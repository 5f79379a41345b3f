#pragma once

#include "soft/reactor.hpp"
#include "soft/roce/rc/queue_pair.hpp"
#include "soft/transport.hpp"

namespace ndverbs::soft::roce {

class ByHand;
class UdpEndpoint;
class UdpTransport;

// Carries one RC queue pair's packets through a UDP endpoint. It has its QPN from creation, and
// knows nothing of the connection manager.
class UdpQueuePair final : public TransportQueuePair, private QueueDriver {
 public:
  // Whoever connects the queue pair.
  class Observer {
   public:
    // A packet has arrived before start_sending().
    virtual void on_early_packet() noexcept = 0;
    // The peer has let a probe go unanswered. Returns when its process was last known to be
    // stopped but alive, which restarts the timeout.
    virtual std::optional<Time> on_unanswered_probe(Time now) = 0;
    // The queue pair has closed itself, for a fault or because the client flushed it.
    virtual void on_aborted(HRESULT cause) noexcept = 0;

   protected:
    ~Observer() = default;
  };

  UdpQueuePair(UdpTransport& transport, WorkQueues& queues);
  ~UdpQueuePair() override;

  std::uint32_t number() const override { return qpn_; }
  ManualQueuePair& manual() override;
  // Null unless manual() has been called.
  ByHand* by_hand() const { return by_hand_.get(); }
  // Only while is_open().
  RcQueuePair& rc() { return *rc_; }
  const WorkQueues& queues() const { return queues_; }

  // These three steps lead to the verbs states INIT, RTR and RTS.
  void reserve(Observer& observer);
  void observe(Observer& observer) { observer_ = &observer; }
  void open(UdpEndpoint& endpoint, const os::SocketAddress& peer, const QpAttributes& attributes);
  void start_sending();
  // No event follows. A queue pair that was never opened can be reserved again.
  void close(bool keep_unexpected);

  bool is_open() const { return rc_ != nullptr; }
  void fail_oldest_request(HRESULT status) {
    if (rc_) rc_->requester().fail_oldest_request(status);
  }

  bool is_between(const UdpEndpoint& endpoint, const os::SocketAddress& peer) const {
    return endpoint_ == &endpoint && peer_.same_host(peer);
  }
  // Call answer() after one or more calls of receive().
  void receive(const Packet& packet, Time now);
  void answer();
  bool discards(const TransportHeaders& header) const {
    return rc_ && rc_->responder().discards(header);
  }
  void on_socket_empty();

 private:
  void transmit() override { transmit_in(pseudo_header_); }
  void resume_receiving() override {
    if (rc_ && rc_->responder().awaits_receives()) transmit();
  }
  void abort(HRESULT cause) override { close_and_report(cause, false); }

  void transmit_in(const IcrcPseudoHeader& pseudo_header);
  void on_deadline();
  void end_for_fault();
  void close_and_report(HRESULT cause, bool keep_unexpected);

  UdpTransport& transport_;
  WorkQueues& queues_;
  Observer* observer_ = nullptr;
  UdpEndpoint* endpoint_ = nullptr;
  os::SocketAddress peer_;
  IcrcPseudoHeader pseudo_header_;
  std::uint32_t mtu_ = 0;
  std::unique_ptr<RcQueuePair> rc_;
  bool sending_ = false;
  bool is_by_hand_ = false;
  Reactor::Timer timer_;
  std::unique_ptr<ByHand> by_hand_;
  // This comes last, so that a constructor that throws leaves nothing in the transport's table.
  std::uint32_t qpn_;
};

}  // namespace ndverbs::soft::roce
