// The parts of QueuePair that implement spi::IVerbsQueuePair.
#include "soft/forked_child.hpp"
#include "soft/nd/memory.hpp"
#include "soft/nd/queue_pair.hpp"

namespace ndverbs::soft {

template <class Action>
HRESULT QueuePair::by_hand(Action action) noexcept {
  if (is_forked_child()) return spi::kDeviceRemoved;
  const os::Guard guard(mutex());
  return guarded([&] { return action(transport_side_->manual()); });
}

HRESULT QueuePair::StartReceiving(spi::Service service,
                                  const spi::ReceiveAttributes& attributes) noexcept {
  return by_hand([&](ManualQueuePair& pair) { return pair.start_receiving(service, attributes); });
}

HRESULT QueuePair::StartSending(const spi::SendAttributes& attributes) noexcept {
  return by_hand([&](ManualQueuePair& pair) { return pair.start_sending(attributes); });
}

HRESULT QueuePair::SetAccess(const spi::AccessAttributes& attributes) noexcept {
  return by_hand([&](ManualQueuePair& pair) {
    pair.set_access(attributes);
    return spi::kSuccess;
  });
}

HRESULT QueuePair::OpenAddress(const os::SocketAddress& local) noexcept {
  return by_hand([&](ManualQueuePair& pair) { return pair.open_address(local); });
}

void QueuePair::Reset() noexcept {
  const os::Guard guard(mutex());
  queues_->reset();
}

bool QueuePair::HasEnded() noexcept {
  const os::Guard guard(mutex());
  return queues_->state() == WorkQueues::State::kClosed;
}

UINT32 QueuePair::SendQueueRoom() noexcept {
  const os::Guard guard(mutex());
  return queues_->sends().room();
}

// An atomic is a Read as far as the send queue goes: it awaits a response, which fills its buffers.
HRESULT QueuePair::PostAtomic(void* context, const spi::Sge* sges, ULONG count, UINT64 address,
                              UINT32 token, ULONG flags, const spi::Atomic& atomic) noexcept {
  if (sges == nullptr || total_length({sges, count}) != sizeof(UINT64) ||
      atomic.kind == spi::AtomicKind::kNone) {
    return spi::kInvalidParameter2;
  }
  return post({.context = context,
               .type = spi::RequestType::kRead,
               .flags = flags & ~spi::kOpInline,
               .remote_address = address,
               .remote_key = swap_remote_token(token),
               .atomic = atomic},
              sges, count);
}

HRESULT QueuePair::PostDatagram(void* context, const spi::Sge* sges, ULONG count, ULONG flags,
                                std::optional<UINT32> immediate,
                                const spi::DatagramTarget& target) noexcept {
  if (sges == nullptr && count != 0) return spi::kInvalidParameter2;
  return by_hand([&](ManualQueuePair& pair) {
    return pair.post_datagram(
        {context, spi::RequestType::kSend, flags & ~spi::kOpMore, 0, 0, immediate}, {sges, count},
        target);
  });
}

}  // namespace ndverbs::soft
