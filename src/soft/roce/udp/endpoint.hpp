#pragma once

#include <list>

#include "soft/network_stack.hpp"
#include "soft/roce/packet_batch.hpp"
#include "soft/roce/udp/process_table.hpp"

namespace ndverbs::soft::roce {

class UdpTransport;

// The way that packets come to one local address, and leave from there. The first process there
// holds UDP port 4791. Each later one has a relay socket on a free port, from which it sends and to
// which the holder forwards. When the holder goes, one of them binds port 4791 as well.
class UdpEndpoint final {
 public:
  // `others` are the transport's open endpoints.
  UdpEndpoint(UdpTransport& transport, const os::LocalAddress& local,
              std::list<UdpEndpoint>& others);

  // Logs the reason for a failure, and the way out.
  HRESULT open();

  // Its port is 4791, whoever holds that.
  const os::SocketAddress& address() const { return address_; }
  // The largest RoCE MTU that the interface carries.
  std::uint32_t mtu() const { return mtu_; }
  // `flow` chooses the UDP source port, where we can, so that a bond or a fabric spreads
  // connections over its paths. With none the port is our socket's, to which ICMP's errors can come
  // back.
  IcrcPseudoHeader pseudo_header_to(const os::SocketAddress& peer, std::uint8_t traffic_class,
                                    std::optional<std::uint32_t> flow = {}) const;
  Framing framing() const;
  os::SocketError send(const os::SocketAddress& peer, const PacketBatch& batch);
  // Sends to another process's relay socket. Only the holder may call this.
  os::SocketError forward(std::uint16_t relay_port, Bytes datagram);
  // Asks the transport to tell queue pair `qpn` when the socket is next empty.
  void report_empty_socket_to(std::uint32_t qpn);
  // How often the socket has been left with no packet or ICMP error unread.
  std::uint64_t times_drained() const { return times_drained_; }

 private:
  // A socket, and the reading of it.
  class Port final : private os::Poller::Watcher {
   public:
    explicit Port(UdpEndpoint& endpoint);
    Port(const Port&) = delete;
    Port& operator=(const Port&) = delete;
    ~Port();

    bool start_reading();

    os::UdpSocket socket;

   private:
    void on_ready(os::SocketEvents events) noexcept override;
    bool report_icmp_errors(bool hung_up) noexcept;
    void watch_again_soon();

    UdpEndpoint& endpoint_;
    os::Poller::Watch watch_;
    Reactor::Timer watch_timer_;
  };

  HRESULT hold_or_join();
  // `error` is kWouldBlock if another of this user's processes has the port, or is binding it.
  HRESULT hold(os::SocketError& error);
  HRESULT join();
  HRESULT open_raw_socket();
  void take_over() noexcept;
  void explain_port_conflict() const;
  void report_empty_socket();

  UdpTransport& transport_;
  std::list<UdpEndpoint>& others_;
  os::SocketAddress address_;
  std::uint32_t mtu_;
  std::uint64_t times_drained_ = 0;
  // Queue pair numbers. A queue pair that finds no place here is served by its own deadline.
  std::array<std::uint32_t, 64> awaiting_empty_socket_{};
  std::size_t awaiting_count_ = 0;
  // These three are released in the order that lets the next holder bind at its first try.
  ProcessTable::Claim address_claim_;
  std::optional<Port> held_;
  ProcessTable::Claim holder_claim_;
  std::optional<Port> relay_;
  // The socket that was opened first. It never changes, since queue pairs keep its port for the
  // ICRC.
  os::UdpSocket* sender_ = nullptr;
  os::SocketAddress source_;
  os::UdpSocket raw_socket_;
  Reactor::Timer takeover_timer_;
  unsigned failed_takeovers_ = 0;
};

}  // namespace ndverbs::soft::roce
