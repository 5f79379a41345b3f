#pragma once

#include <array>

#include "os/address.hpp"
#include "soft/wire/bytes.hpp"

namespace ndverbs::soft::roce {

inline constexpr std::size_t kUdpHeaderBytes = 8;

// The IP and UDP headers around the datagrams of one direction, which the ICRC covers.
class IcrcPseudoHeader {
 public:
  static constexpr std::size_t kIpv4Bytes = 20 + 8;
  static constexpr std::size_t kIpv6Bytes = 40 + 8;

  IcrcPseudoHeader() = default;
  // The ports are UDP's.
  IcrcPseudoHeader(const os::SocketAddress& from, const os::SocketAddress& to,
                   std::uint8_t traffic_class = 0);
  std::uint8_t traffic_class() const { return traffic_class_; }

  // In the next two, `datagram` includes its ICRC field, and `id` is the IPv4 identification.
  void write_icrc(Bytes datagram, std::uint16_t id);
  // A UDP socket does not show the identification, so `id` is a guess. If it is wrong, the ICRC
  // passes when some other identification explains it, which leaves a check of 16 bits.
  bool check(Bytes datagram, std::uint16_t id);
  // Writes kIpv4Bytes, for a raw socket.
  void store_ipv4(std::byte* to, std::size_t datagram_bytes, std::uint16_t id);

 private:
  void describe(std::size_t datagram_bytes, std::uint16_t id);
  std::uint32_t icrc(Bytes datagram, std::uint16_t id);

  // Eight bytes that stand for InfiniBand's LRH, then the IP and UDP headers. Each field that a
  // router may change is all ones.
  std::array<std::byte, 8 + kIpv6Bytes> covered_{};
  bool ipv4_ = true;
  std::uint8_t traffic_class_ = 0;
  // The CRC of covered_ for the latest length, with an identification of 0. Most lengths repeat.
  std::size_t summed_length_ = 0;
  std::uint32_t sum_ = 0;
};

}  // namespace ndverbs::soft::roce
