#include "soft/roce/icrc.hpp"

#include <algorithm>

#include "soft/roce/packet.hpp"
#include "soft/wire/crc.hpp"

namespace ndverbs::soft::roce {
namespace {

constexpr std::size_t kIpAt = 8;
constexpr std::size_t kIdAt = 4;
constexpr std::size_t kCongestionByteAt = 4;  // The BTH's byte with FECN and BECN.

// Polynomials modulo the CRC's, with the bits reflected as the CRC has them.
constexpr std::uint32_t kUnit = 0x80000000;

std::uint32_t multiply(std::uint32_t a, std::uint32_t b) {
  std::uint32_t product = 0;
  for (; a != 0; a <<= 1U) {
    product ^= (a & kUnit) != 0 ? b : 0;
    b = (b >> 1U) ^ ((b & 1U) != 0 ? kCrc32Polynomial : 0);
  }
  return product;
}

// The factor that takes a difference between two CRCs back over so many bytes of the message.
std::uint32_t rewind_factor(std::size_t bytes) {
  static const auto factors = [] {
    std::array<std::uint32_t, (IcrcPseudoHeader::kIpv4Bytes + kLongestHeader + kLargestMtu) / 4>
        table{};
    std::uint32_t factor = kUnit;
    for (std::uint32_t& entry : table) {
      entry = factor;
      for (int bit = 0; bit < 32; ++bit) {
        factor = (factor & kUnit) != 0 ? ((factor ^ kCrc32Polynomial) << 1U) | 1U : factor << 1U;
      }
    }
    return table;
  }();
  return factors[bytes / 4];
}

// What an IPv4 identification adds to the CRC of the IP and UDP headers, which is linear in it.
std::uint32_t term_of_id(std::uint16_t id) {
  static const auto terms = [] {
    std::array<std::array<std::uint32_t, 256>, 2> table{};
    for (std::size_t at = 0; at < table.size(); ++at) {
      for (std::size_t value = 0; value < table[at].size(); ++value) {
        std::array<std::byte, IcrcPseudoHeader::kIpv4Bytes - kIdAt> from_id{};
        from_id[at] = static_cast<std::byte>(value);
        table[at][value] = crc32().extend(0, from_id);
      }
    }
    return table;
  }();
  return terms[0][id >> 8U] ^ terms[1][id & 0xFFU];
}

}  // namespace

IcrcPseudoHeader::IcrcPseudoHeader(const os::SocketAddress& from, const os::SocketAddress& to,
                                   std::uint8_t traffic_class)
    : ipv4_(from.family() == AF_INET), traffic_class_(traffic_class) {
  constexpr auto kUdp = std::byte{IPPROTO_UDP};
  constexpr std::uint16_t kDontFragment = 0x4000;
  covered_.fill(std::byte{0xff});
  std::byte* const ip = &covered_[kIpAt];
  ip[0] = ipv4_ ? std::byte{0x45} : std::byte{0x6f};
  ip[ipv4_ ? 9 : 6] = kUdp;
  if (ipv4_) store_big(ip + 6, kDontFragment);
  std::byte* next = ip + (ipv4_ ? 12 : 8);
  next = std::ranges::copy(std::as_bytes(from.host_bytes()), next).out;
  next = std::ranges::copy(std::as_bytes(to.host_bytes()), next).out;
  store_big(next, from.port());
  store_big(next + 2, to.port());
}

void IcrcPseudoHeader::write_icrc(Bytes datagram, std::uint16_t id) {
  store_little32(datagram.last(kIcrcBytes).data(), icrc(datagram, id));
}

bool IcrcPseudoHeader::check(Bytes datagram, std::uint16_t id) {
  const std::uint32_t difference =
      icrc(datagram, id) ^ load_little32(datagram.last(kIcrcBytes).data());
  if (difference == 0 || !ipv4_) return difference == 0;
  const std::size_t from_id = kIpv4Bytes - kIdAt + datagram.size() - kIcrcBytes;
  return multiply(difference, rewind_factor(from_id)) <= UINT16_MAX;
}

void IcrcPseudoHeader::store_ipv4(std::byte* to, std::size_t datagram_bytes, std::uint16_t id) {
  constexpr std::size_t kChecksumAt = 10;
  describe(datagram_bytes, id);
  std::copy_n(&covered_[kIpAt], kIpv4Bytes, to);
  to[1] = std::byte{traffic_class_};
  to[8] = std::byte{64};  // Time to live.
  store_big(to + kChecksumAt, std::uint16_t{0});
  store_big(to + kIpv4Bytes - 2, std::uint16_t{0});  // No UDP checksum.
  std::uint32_t sum = 0;
  for (std::size_t at = 0; at < kIpv4Bytes - kUdpHeaderBytes; at += 2) {
    sum += load_big<std::uint16_t>(to + at);
  }
  store_big(to + kChecksumAt, static_cast<std::uint16_t>(~((sum - 1) % UINT16_MAX + 1)));
}

void IcrcPseudoHeader::describe(std::size_t datagram_bytes, std::uint16_t id) {
  std::byte* const ip = &covered_[kIpAt];
  const auto udp_length = static_cast<std::uint16_t>(kUdpHeaderBytes + datagram_bytes);
  if (ipv4_) store_big(ip + 2, static_cast<std::uint16_t>(kIpv4Bytes + datagram_bytes));
  store_big(ip + kIdAt, ipv4_ ? id : udp_length);
  store_big(ip + (ipv4_ ? kIpv4Bytes : kIpv6Bytes) - 4, udp_length);
}

std::uint32_t IcrcPseudoHeader::icrc(Bytes datagram, std::uint16_t id) {
  if (std::exchange(summed_length_, datagram.size()) != datagram.size()) {
    describe(datagram.size(), 0);
    sum_ = crc32().extend(kCrcSeed, {covered_.data(), kIpAt + (ipv4_ ? kIpv4Bytes : kIpv6Bytes)});
  }
  const std::uint32_t outer = ipv4_ ? sum_ ^ term_of_id(id) : sum_;
  const std::byte congestion = std::exchange(datagram[kCongestionByteAt], std::byte{0xff});
  const std::uint32_t whole = crc32().extend(outer, datagram.first(datagram.size() - kIcrcBytes));
  datagram[kCongestionByteAt] = congestion;
  return ~whole;
}

}  // namespace ndverbs::soft::roce
