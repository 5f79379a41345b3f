#pragma once

#include <array>

#include "os/udp_socket.hpp"
#include "soft/queues/slot_ring.hpp"
#include "soft/roce/icrc.hpp"
#include "soft/roce/packet.hpp"

namespace ndverbs::soft::roce {

// How datagrams leave, which decides their IPv4 identification and so their ICRC.
enum class Framing : std::uint8_t {
  kUdp,           // One datagram in each burst.
  kUdpSegmented,  // Many datagrams in each burst, which the system cuts up.
  kRawIpv4,       // Behind IP and UDP headers of our own.
};

// Finished packets for one host, laid out for a single system call.
class PacketBatch {
 public:
  void start(const IcrcPseudoHeader& pseudo_header, Framing framing);
  const IcrcPseudoHeader& pseudo_header() const { return pseudo_header_; }
  bool full() const { return count_ == bursts_.size() || used_ > kStorageBytes - kLargestPacket; }
  std::span<const os::Burst> bursts() const { return {bursts_.data(), count_}; }

  // Returns the space for the payload. Without commit() the packet is forgotten.
  Bytes begin(const TransportHeaders& header, std::uint32_t payload);
  void commit();
  void add(const TransportHeaders& header) {
    begin(header, 0);
    commit();
  }

 private:
  static constexpr std::size_t kStorageBytes = std::size_t{132} * 1024;
  static constexpr std::size_t kLargestPacket =
      IcrcPseudoHeader::kIpv4Bytes + kLongestHeader + kLargestMtu + kIcrcBytes;

  bool joins_last_burst() const;

  RawMemory storage_ = allocate_raw(kStorageBytes);
  std::size_t used_ = 0;
  std::array<os::Burst, os::UdpSocket::kMaxSentBursts> bursts_;
  std::size_t count_ = 0;
  std::uint16_t in_last_burst_ = 0;
  IcrcPseudoHeader pseudo_header_;
  Framing framing_ = Framing::kUdp;
  Bytes datagram_;
};

}  // namespace ndverbs::soft::roce
