// Non-blocking datagrams, many to a system call where the system allows.
#pragma once

#include <optional>

#include "os/socket.hpp"

namespace ndverbs::os {

// Datagrams that lie end to end. Each has `segment` bytes, but the last may have fewer.
struct Burst {
  std::span<std::byte> bytes;
  std::size_t segment = 0;
};

struct ReceivedBurst : Burst {
  SocketAddress from;
  bool congestion_experienced = false;  // Both ECN bits are set.
};

// ICMP's report that a datagram could not be delivered.
struct IcmpError {
  SocketAddress host;
  SocketError error;  // kRefused for a closed port, kHostUnreachable or kNetworkUnreachable.
};

class UdpSocket : public Socket {
 public:
  static constexpr int kBufferBytes = 4 << 20;
  static constexpr std::size_t kMaxSentBursts = 64;
  static constexpr std::size_t kMaxReceivedBursts = 16;
  static constexpr std::size_t kMaxBurstBytes = 65000;
  static constexpr std::size_t kMaxBurstSegments = 64;
  static constexpr std::size_t kReceiveSlotBytes = 65536;

  // Whether the IPv4 identification of each datagram is its place in its burst, counted from zero.
  static bool identification_is_known() noexcept;

  // Whether binding to an IPv4 address takes the port on all of its interface, as under Wine.
  static bool binds_whole_interface() noexcept;

  // Opens and binds a socket that never fragments datagrams, and accepts IPv6 ones with no checksum
  // if the system can. `beside` are our sockets that have the same port on other interfaces.
  SocketError open_at(const SocketAddress& local, std::span<UdpSocket* const> beside = {}) noexcept;
  // Opens a socket for IPv4 packets whose headers the caller writes. This needs an administrator.
  SocketError open_raw() noexcept;

  // How much of kBufferBytes the system granted.
  int receive_buffer_bytes() const noexcept;
  // Sets the traffic class of later datagrams. Windows is believed to ignore it.
  void set_traffic_class(int family, std::uint8_t value) noexcept;

  // Whether a sent burst may hold several datagrams (UDP GSO). A failed send can turn this off.
  bool segments() const noexcept { return segments_; }
  // What does not fit in the system's buffer is dropped, as the network might drop it.
  SocketError send(const SocketAddress& to, std::span<const Burst> bursts) noexcept;
  // `storage` has a slot for each of `into`. Gives the part of `into` that was filled.
  std::span<ReceivedBurst> receive(std::byte* storage, std::span<ReceivedBurst> into) noexcept;
  // Call this after receive(), until it returns nothing.
  std::optional<IcmpError> take_icmp_error(bool hung_up) noexcept;

 private:
  static constexpr unsigned kEcnBits = 3;

  void configure(int family) noexcept;

  std::uint8_t traffic_class_ = 0;
  bool segments_ = false;
  // A call has failed, so Linux's error queue may hold an ICMP error.
  [[maybe_unused]] bool has_queued_errors_ = false;
  std::optional<IcmpError> icmp_error_;
};

}  // namespace ndverbs::os
