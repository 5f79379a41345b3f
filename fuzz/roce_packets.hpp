// How an input holds a RoCE datagram: its length, and then only its headers.
#pragma once

#include "soft/roce/packet_batch.hpp"
#include "target.hpp"

namespace ndverbs::fuzz {

namespace roce = soft::roce;

inline constexpr std::uint32_t kFuzzedMtu = 256;

inline Data next_datagram(Input& input) {
  Data datagram(input.number<std::uint16_t>() % 4200);
  std::ranges::copy(input.bytes(std::min<std::size_t>(datagram.size(), roce::kLongestHeader)),
                    datagram.begin());
  return datagram;
}

inline void append_datagram(Data& seed, const roce::TransportHeaders& header,
                            std::uint32_t payload) {
  Data start(roce::kLongestHeader);
  const std::uint32_t size = header.store(start.data(), payload) + payload +
                             soft::padding_after(payload) + roce::kIcrcBytes;
  start.resize(std::min<std::size_t>(start.size(), size));
  append(seed, {size >> 8U, size});
  append(seed, start);
}

inline void check_packets(const roce::PacketBatch& batch) {
  for (const os::Burst& burst : batch.bursts())
    check(roce::parse_packet(burst.bytes).has_value(), "our packets are well formed");
}

}  // namespace ndverbs::fuzz
