// How the holder of port 4791 passes packets on to the other processes on its address.
#pragma once

#include "os/udp_socket.hpp"
#include "soft/queues/slot_ring.hpp"
#include "soft/roce/cm/message.hpp"
#include "soft/roce/packet.hpp"
#include "soft/roce/udp/process_table.hpp"

namespace ndverbs::soft::roce {

class UdpEndpoint;

// A datagram as it came to port 4791, with what its ICRC covers and a socket would not repeat.
struct Arrival {
  Bytes datagram;
  const os::SocketAddress& from;
  std::uint16_t place;  // In its burst.
  bool congestion_experienced;
};

// Removes the first packet from a forwarded datagram, and sets `from`. Empty if it is malformed.
std::optional<Arrival> unwrap_forwarded(Bytes& rest, int family, os::SocketAddress& from) noexcept;

class Forwarder {
 public:
  explicit Forwarder(ProcessTable& processes) : processes_(processes) {}

  // False unless the packet is for another process. That process checks its ICRC.
  bool forward(UdpEndpoint& endpoint, const Arrival& arrival, const Packet& packet,
               Time now) noexcept;
  // Packets for one process are joined until this is called.
  void flush(UdpEndpoint& endpoint) noexcept {
    if (size_ != 0) [[unlikely]]
      send(endpoint);
  }

 private:
  struct Request {
    os::SocketAddress peer;
    std::uint32_t id = 0;
    Slot slot = 0;
  };

  std::optional<Slot> owner_of(const Path& hosts, ConstBytes mad, Time now) noexcept;
  std::optional<Slot> owner_of(const Path& hosts, const cm::Message& message, Time now) noexcept;
  void send(UdpEndpoint& endpoint) noexcept;

  ProcessTable& processes_;
  RawMemory buffer_ = allocate_raw(os::UdpSocket::kMaxBurstBytes);
  std::size_t size_ = 0;
  std::uint16_t port_ = 0;
  bool joins_ = true;
  // A ring of the REQs that were forwarded last. A repeat must follow its REQ even if the listener
  // has closed, and so must a REJ from a caller that has not learnt the receiver's id.
  std::array<Request, 256> requests_;
  std::size_t request_count_ = 0;
};

}  // namespace ndverbs::soft::roce
