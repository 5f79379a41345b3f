#include "soft/roce/ud/datagrams.hpp"

#include <algorithm>

#include "soft/roce/messages.hpp"

namespace ndverbs::soft::roce {
namespace {

using Grh = std::array<std::byte, spi::kGrhBytes>;

// An IPv6 header takes all 40 bytes, and an IPv4 one the last 20.
Grh grh_of(const Packet& packet, const os::SocketAddress& from, const os::SocketAddress& to) {
  const auto payload = static_cast<std::uint32_t>(packet.payload.size());
  const std::size_t datagram = packet.header.size() + payload + padding_after(payload) + kIcrcBytes;
  Grh grh{};
  if (from.family() == AF_INET) {
    std::array<std::byte, IcrcPseudoHeader::kIpv4Bytes> headers{};
    IcrcPseudoHeader(from, to).store_ipv4(headers.data(), datagram, 0);
    std::copy_n(headers.begin(), grh.size() / 2, &grh[grh.size() / 2]);
    return grh;
  }
  grh[0] = std::byte{0x60};
  store_big(&grh[4], static_cast<std::uint16_t>(kUdpHeaderBytes + datagram));
  grh[6] = std::byte{IPPROTO_UDP};
  grh[7] = std::byte{64};  // The hop limit.
  std::ranges::copy(std::as_bytes(from.host_bytes()), &grh[8]);
  std::ranges::copy(std::as_bytes(to.host_bytes()), &grh[24]);
  return grh;
}

}  // namespace

bool send_datagram(SendQueue& sends, const DatagramAddress& address, PacketBatch& batch) {
  SendRequest& request = sends[0];
  TransportHeaders header = message_header(request, 0, request.length);
  header.service = spi::Service::kUd;
  header.qpn = address.qpn;
  header.key = address.qkey;
  header.source_qpn = address.source_qpn;
  header.psn = address.psn;
  if (!sends.read(request, 0, batch.begin(header, request.length))) return false;
  batch.commit();
  sends.complete_oldest();
  return true;
}

void receive_datagram(MessagePlacer& placer, const Packet& packet, const os::SocketAddress& from,
                      const os::SocketAddress& to) {
  if (!placer.begin_unreliable() || !placer.append(grh_of(packet, from, to)) ||
      !placer.append(packet.payload)) {
    return;
  }
  ReceiveInfo info = receive_info_of(packet.header, ReceiveInfo::Kind::kMessageWithImmediate, 0);
  info.is_datagram = true;
  info.source_qpn = packet.header.source_qpn;
  placer.finish(info);
}

}  // namespace ndverbs::soft::roce
