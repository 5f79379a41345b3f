#include "soft/roce/uc/queue_pair.hpp"

#include "soft/queues/copy.hpp"
#include "soft/roce/messages.hpp"

namespace ndverbs::soft::roce {

// Nothing tells us how fast the peer reads, so this many bytes go in each millisecond. A socket
// buffer of Linux's default size holds them.
constexpr std::uint32_t kUcBytesInMillisecond = 64 * 1024;
// A short packet takes about this much of that buffer.
constexpr std::uint32_t kUcLeastCharge = 512;

UcQueuePair::UcQueuePair(WorkQueues& queues, const spi::ReceiveAttributes& attributes)
    : queues_(queues), peer_qpn_(attributes.peer_qpn), mtu_(attributes.mtu) {}

void UcQueuePair::fill(PacketBatch& batch, Time now) {
  if (now >= pace_renewal_) {
    allowance_ = kUcBytesInMillisecond;
    pace_renewal_ = now + std::chrono::milliseconds(1);
  }
  SendQueue& sends = queues_.sends();
  while (sends.size() != 0 && allowance_ != 0 && !batch.full()) {
    SendRequest& request = sends[0];
    if (request.type != spi::RequestType::kSend && request.type != spi::RequestType::kWrite)
      request.status = spi::kInvalidDeviceRequest;
    const std::uint32_t bytes = std::min(mtu_, request.length - sent_);
    TransportHeaders header = message_header(request, sent_, bytes);
    header.service = spi::Service::kUc;
    header.qpn = peer_qpn_;
    header.psn = next_psn_++;
    has_failed_ =
        request.status != spi::kSuccess || !sends.read(request, sent_, batch.begin(header, bytes));
    if (has_failed_) return;
    batch.commit();
    allowance_ -= std::min(allowance_, std::max(bytes, kUcLeastCharge));
    sent_ = header.last ? 0 : sent_ + bytes;
    if (header.last) sends.complete_oldest();
  }
}

// After a gap, packets are dropped until one begins a message.
void UcQueuePair::receive(const Packet& packet) {
  const TransportHeaders& header = packet.header;
  const std::size_t size = packet.payload.size();
  if (header.first) {
    message_ = header;
    received_ = 0;
  }
  const bool fits = message_ && message_->operation == header.operation &&
                    (header.first || header.psn == expected_psn_) &&
                    (header.last ? size <= mtu_ : size == mtu_);
  const bool is_taken =
      fits && (header.operation == Operation::kSend ? take_send(packet) : take_write(packet));
  expected_psn_ = (header.psn + 1) & kPsnMask;
  received_ += static_cast<std::uint32_t>(size);
  if (!is_taken || header.last) message_.reset();
}

bool UcQueuePair::take_send(const Packet& packet) {
  MessagePlacer& placer = queues_.placer();
  if (packet.header.first && !placer.begin_unreliable()) return false;
  has_failed_ = has_failed_ || !placer.append(packet.payload);
  if (has_failed_) return false;
  if (packet.header.last)
    placer.finish(receive_info_of(packet.header, ReceiveInfo::Kind::kMessageWithImmediate, 0));
  return true;
}

bool UcQueuePair::take_write(const Packet& packet) {
  const std::uint32_t left = message_->length - received_;
  const std::size_t size = packet.payload.size();
  if (!allows_writes_ || (packet.header.last ? size != left : size >= left)) return false;
  if (size > 0) {
    const Bytes target =
        queues_.keys().locate(message_->key, message_->address + received_, left, kRemoteWrite);
    if (target.empty() || !place_write(target.data(), packet.payload)) return false;
  }
  if (packet.header.has_immediate && queues_.placer().begin_unreliable()) {
    queues_.placer().finish(
        receive_info_of(packet.header, ReceiveInfo::Kind::kWriteWithImmediate, message_->length));
  }
  return true;
}

}  // namespace ndverbs::soft::roce
