#include "soft/nd/queue_pair.hpp"

#include "soft/forked_child.hpp"
#include "soft/nd/memory.hpp"

namespace ndverbs::soft {

QueuePair::QueuePair(Adapter& adapter, Parts parts, void* context, const SendQueueSize& send_size,
                     const ReceiveQueueSize& receive_size)
    : Child(adapter), parts_(std::move(parts)) {
  const bool shared = parts_.shared_receives != nullptr;
  ReceiveQueue& receives =
      shared ? parts_.shared_receives->receives() : own_receives_.emplace(receive_size);
  const os::Guard guard(mutex());
  queues_.emplace(WorkQueueSetup{adapter.state(), send_size, parts_.send_results->ring(), receives,
                                 shared, parts_.receive_results->ring(), context});
  try {
    transport_side_ = adapter.stack().transport().create_queue_pair(*queues_);
    parts_.send_results->add_user(*queues_);
    parts_.receive_results->add_user(*queues_);
  } catch (...) {
    dismantle();
    throw;
  }
}

// A connector holds a reference to its queue pair, so by now the only possible connection is one
// that has ended with its last messages still in the socket.
QueuePair::~QueuePair() {
  const os::Guard guard(mutex());
  if (queues_->state() == WorkQueues::State::kDraining) queues_->abort(spi::kConnectionAborted);
  dismantle();
}

void QueuePair::dismantle() {
  adapter().set_batching(nullptr);
  parts_.send_results->remove_user(*queues_);
  parts_.receive_results->remove_user(*queues_);
  transport_side_.reset();
  queues_.reset();
  own_receives_.reset();
}

HRESULT QueuePair::QueryInterface(const GUID& iid, void** object) noexcept {
  const bool has_own_number = object != nullptr && transport_side_;
  if (has_own_number && iid == spi::IQueuePairNumber::kIid) {
    *object = static_cast<spi::IQueuePairNumber*>(this);
  } else if (has_own_number && iid == spi::IVerbsQueuePair::kIid) {
    *object = static_cast<spi::IVerbsQueuePair*>(this);
  } else {
    return query_with_immediates<spi::IND2QueuePair>(*this, iid, object);
  }
  AddRef();
  return spi::kSuccess;
}

void QueuePair::SetContext(void* context) noexcept {
  const os::Guard guard(mutex());
  queues_->set_context(context);
}

HRESULT QueuePair::Flush() noexcept {
  const os::Guard guard(mutex());
  queues_->abort(spi::kCanceled);
  return spi::kSuccess;
}

HRESULT QueuePair::Send(void* context, const spi::Sge* sges, ULONG count, ULONG flags) noexcept {
  return post({context, spi::RequestType::kSend, flags}, sges, count);
}

HRESULT QueuePair::Read(void* context, const spi::Sge* sges, ULONG count, UINT64 address,
                        UINT32 token, ULONG flags) noexcept {
  return post({context, spi::RequestType::kRead, flags & ~spi::kOpInline, address,
               swap_remote_token(token)},
              sges, count);
}

HRESULT QueuePair::Write(void* context, const spi::Sge* sges, ULONG count, UINT64 address,
                         UINT32 token, ULONG flags) noexcept {
  return post({context, spi::RequestType::kWrite, flags, address, swap_remote_token(token)}, sges,
              count);
}

HRESULT QueuePair::SendWithImmediate(void* context, const spi::Sge* sges, ULONG count, ULONG flags,
                                     UINT32 immediate) noexcept {
  return post({context, spi::RequestType::kSend, flags, 0, 0, immediate}, sges, count);
}

HRESULT QueuePair::WriteWithImmediate(void* context, const spi::Sge* sges, ULONG count,
                                      UINT64 address, UINT32 token, ULONG flags,
                                      UINT32 immediate) noexcept {
  return post(
      {context, spi::RequestType::kWrite, flags, address, swap_remote_token(token), immediate},
      sges, count);
}

HRESULT QueuePair::post(const SendRequest& request, const spi::Sge* sges, ULONG count) {
  if (sges == nullptr && count != 0) return spi::kInvalidParameter2;
  if (is_forked_child()) return spi::kDeviceRemoved;
  const os::Guard guard(mutex());
  if (request.has(spi::kOpMore)) adapter().set_batching(&*queues_);
  return queues_->post_send(request, {sges, count});
}

NDVERBS_FLATTEN HRESULT QueuePair::Receive(void* context, const spi::Sge* sges,
                                           ULONG count) noexcept {
  if (sges == nullptr && count != 0) return spi::kInvalidParameter2;
  if (is_forked_child()) return spi::kDeviceRemoved;
  const os::Guard guard(mutex());
  return queues_->post_receive(context, {sges, count});
}

HRESULT QueuePair::Bind(void* context, spi::IUnknown* region, spi::IUnknown* window,
                        const void* buffer, SIZE_T length, ULONG flags) noexcept {
  const auto own_region = child_of<MemoryRegion>(adapter(), region);
  const auto own_window = child_of<MemoryWindow>(adapter(), window);
  if (!own_region) return spi::kInvalidParameter2;
  if (!own_window) return spi::kInvalidParameter3;
  const os::Guard guard(mutex());
  if (can_act_now()) {
    const HRESULT status = own_window->bind(queues_->keys(), *own_region, buffer, length, flags);
    if (status != spi::kSuccess) return status;
  }
  return queues_->post_send({context, spi::RequestType::kBind, flags}, {});
}

HRESULT QueuePair::Invalidate(void* context, spi::IUnknown* window, ULONG flags) noexcept {
  const auto own_window = child_of<MemoryWindow>(adapter(), window);
  if (!own_window) return spi::kInvalidParameter2;
  SendRequest request{context, spi::RequestType::kInvalidate, flags};
  const os::Guard guard(mutex());
  if (can_act_now()) {
    if (!own_window->is_bound()) request.status = spi::kInvalidDeviceRequest;
    own_window->invalidate();
  }
  return queues_->post_send(request, {});
}

// Whether a request posted now would be accepted, and not cancelled.
bool QueuePair::can_act_now() {
  return queues_->state() == WorkQueues::State::kOpen && !queues_->sends().full();
}

}  // namespace ndverbs::soft
