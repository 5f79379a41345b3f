#pragma once

#include <list>

#include "soft/network_stack.hpp"
#include "soft/roce/packet_batch.hpp"

namespace ndverbs::soft::roce {

class UdpTransport;

// UDP port 4791 on one local address, and the way that packets leave from there.
class UdpEndpoint final : private os::Poller::Watcher {
 public:
  UdpEndpoint(UdpTransport& transport, const os::LocalAddress& local);
  UdpEndpoint(const UdpEndpoint&) = delete;
  UdpEndpoint& operator=(const UdpEndpoint&) = delete;
  ~UdpEndpoint();

  // Logs the reason for a failure, and the way out. `others` are the transport's open endpoints.
  HRESULT open(std::list<UdpEndpoint>& others);

  const os::SocketAddress& address() const { return address_; }
  // The largest RoCE MTU that the interface carries.
  std::uint32_t mtu() const { return mtu_; }
  // `flow` chooses the UDP source port, where we can, so that a bond or a fabric spreads
  // connections over its paths. With none the port is RoCE's own, to which ICMP's errors can come
  // back.
  IcrcPseudoHeader pseudo_header_to(const os::SocketAddress& peer, std::uint8_t traffic_class,
                                    std::optional<std::uint32_t> flow = {}) const;
  Framing framing() const;
  os::SocketError send(const os::SocketAddress& peer, const PacketBatch& batch);
  // Asks the transport to tell queue pair `qpn` when the socket is next empty.
  void report_empty_socket_to(std::uint32_t qpn);
  // How often the socket has been left with no packet or ICMP error unread.
  std::uint64_t times_drained() const { return times_drained_; }

 private:
  void on_ready(os::SocketEvents events) noexcept override;
  bool report_icmp_errors(bool hung_up) noexcept;
  void report_empty_socket();
  void watch_again_soon();
  void explain_port_conflict(const std::list<UdpEndpoint>& others) const;

  UdpTransport& transport_;
  os::SocketAddress address_;
  std::uint32_t mtu_;
  std::uint64_t times_drained_ = 0;
  // Queue pair numbers. A queue pair that finds no place here is served by its own deadline.
  std::array<std::uint32_t, 64> awaiting_empty_socket_{};
  std::size_t awaiting_count_ = 0;
  os::UdpSocket socket_;
  os::UdpSocket raw_socket_;
  os::Poller::Watch watch_;
  Reactor::Timer watch_timer_;
};

}  // namespace ndverbs::soft::roce
