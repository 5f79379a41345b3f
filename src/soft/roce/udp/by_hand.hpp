#pragma once

#include "soft/roce/uc/queue_pair.hpp"
#include "soft/roce/udp/queue_pair.hpp"

namespace ndverbs::soft::roce {

// Connects a queue pair from attributes that the program gives, with no CM message. For RC it opens
// the UdpQueuePair, as a CmConnection would. It carries the packets of UC and UD itself.
class ByHand final : public ManualQueuePair, private UdpQueuePair::Observer, private QueueDriver {
 public:
  ByHand(UdpTransport& transport, UdpQueuePair& queue_pair, WorkQueues& queues);
  ~ByHand() override;

  HRESULT start_receiving(spi::Service service, const spi::ReceiveAttributes& attributes) override;
  HRESULT start_sending(const spi::SendAttributes& attributes) override;
  void set_access(const spi::AccessAttributes& access) override;
  HRESULT open_address(const os::SocketAddress& local) override;
  HRESULT post_datagram(const SendRequest& request, std::span<const spi::Sge> buffers,
                        const spi::DatagramTarget& target) override;

  // Takes a UC or UD packet. False if it is not for this queue pair as it now is.
  bool receive(const UdpEndpoint& endpoint, const os::SocketAddress& from, const Packet& packet);

 private:
  // The peer may reach RTR late or leave without a word, so nothing probes it.
  void on_early_packet() noexcept override {}
  std::optional<Time> on_unanswered_probe(Time /*now*/) override { return std::nullopt; }
  void on_aborted(HRESULT /*cause*/) noexcept override { service_.reset(); }

  void transmit() override;
  void resume_receiving() override {}
  void abort(HRESULT cause) override;

  UdpTransport& transport_;
  UdpQueuePair& queue_pair_;
  WorkQueues& queues_;
  std::optional<spi::Service> service_;  // Set while the queue pair is open.
  bool is_sending_ = false;
  spi::AccessAttributes access_;
  UdpEndpoint* endpoint_ = nullptr;
  // For UD, these are the target of the request that is being posted.
  spi::DatagramTarget target_;
  Psn datagram_psn_ = 0;
  std::optional<UcQueuePair> uc_;
  Reactor::Timer pace_timer_;
};

}  // namespace ndverbs::soft::roce
