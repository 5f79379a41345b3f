#pragma once

#include "soft/device.hpp"
#include "soft/roce/outbox.hpp"

namespace ndverbs::soft::roce {

class UdpTransport;

// UDP port 4791 on one local address, and the way that packets leave from there.
class UdpEndpoint final : private os::Poller::Watcher {
 public:
  UdpEndpoint(UdpTransport& transport, const os::LocalAddress& local);
  UdpEndpoint(const UdpEndpoint&) = delete;
  UdpEndpoint& operator=(const UdpEndpoint&) = delete;
  ~UdpEndpoint();

  // Logs the reason for a failure, and the way out.
  HRESULT open();

  const os::SocketAddress& address() const { return address_; }
  // The largest RoCE MTU that the interface carries.
  std::uint32_t mtu() const { return mtu_; }
  Envelope envelope_to(const os::SocketAddress& peer) const;
  Framing framing() const;
  os::SocketError send(const os::SocketAddress& peer, const Outbox& outbox);
  // How often the socket has been left with no packet or refusal unread.
  std::uint64_t times_drained() const { return times_drained_; }

 private:
  void on_ready(os::SocketEvents events) noexcept override;
  bool report_refusals(bool hung_up) noexcept;
  void watch_again_soon();

  UdpTransport& transport_;
  os::SocketAddress address_;
  std::uint32_t mtu_ = kLargestMtu;
  std::uint64_t times_drained_ = 0;
  os::UdpSocket socket_;
  os::UdpSocket raw_socket_;
  os::Poller::Watch watch_;
  Reactor::Timer watch_timer_;
};

}  // namespace ndverbs::soft::roce
