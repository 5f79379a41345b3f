#include "soft/roce/packet_batch.hpp"

namespace ndverbs::soft::roce {

void PacketBatch::start(const IcrcPseudoHeader& pseudo_header, Framing framing) {
  pseudo_header_ = pseudo_header;
  framing_ = framing;
  used_ = count_ = 0;
}

Bytes PacketBatch::begin(const TransportHeaders& header, std::uint32_t payload) {
  std::byte* const start =
      storage_.get() + used_ + (framing_ == Framing::kRawIpv4 ? IcrcPseudoHeader::kIpv4Bytes : 0);
  const std::uint32_t size = header.store(start, payload);
  store_little32(start + size + payload, 0);
  datagram_ = {start, size + payload + padding_after(payload) + kIcrcBytes};
  return {start + size, payload};
}

void PacketBatch::commit() {
  // A system replaces an identification of zero. Any other will do, as nothing is fragmented.
  constexpr std::uint16_t kRawId = 1;
  const Bytes whole(storage_.get() + used_, datagram_.data() + datagram_.size());
  if (joins_last_burst()) {
    Bytes& burst = bursts_[count_ - 1].bytes;
    burst = {burst.data(), burst.size() + whole.size()};
  } else {
    bursts_[count_++] = {whole, whole.size()};
    in_last_burst_ = 0;
  }
  const bool raw = framing_ == Framing::kRawIpv4;
  if (raw) pseudo_header_.store_ipv4(whole.data(), datagram_.size(), kRawId);
  pseudo_header_.write_icrc(datagram_, raw ? kRawId : in_last_burst_);
  ++in_last_burst_;
  used_ += whole.size();
}

bool PacketBatch::joins_last_burst() const {
  if (framing_ != Framing::kUdpSegmented || count_ == 0) return false;
  const os::Burst& burst = bursts_[count_ - 1];
  return burst.bytes.size() == in_last_burst_ * burst.segment &&
         datagram_.size() <= burst.segment && in_last_burst_ < os::UdpSocket::kMaxBurstSegments &&
         burst.bytes.size() + datagram_.size() <= os::UdpSocket::kMaxBurstBytes;
}

}  // namespace ndverbs::soft::roce
