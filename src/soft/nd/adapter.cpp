#include "soft/nd/adapter.hpp"

#include <limits>

#include "soft/nd/addresses.hpp"
#include "soft/nd/connector.hpp"
#include "soft/nd/listener.hpp"
#include "soft/nd/memory.hpp"
#include "soft/nd/sidr_port.hpp"

namespace ndverbs::soft {

HRESULT Adapter::QueryInterface(const GUID& iid, void** object) noexcept {
  if (object != nullptr && iid == spi::IAdapterDetails::kIid) {
    *object = static_cast<spi::IAdapterDetails*>(this);
  } else if (object != nullptr && iid == spi::IAdapterControls::kIid) {
    *object = static_cast<spi::IAdapterControls*>(this);
  } else if (object != nullptr && iid == spi::IProtectionDomains::kIid) {
    *object = static_cast<spi::IProtectionDomains*>(this);
  } else if (object != nullptr && iid == spi::IRemoteErrors::kIid) {
    *object = static_cast<spi::IRemoteErrors*>(this);
  } else if (object != nullptr && iid == spi::ISidrAdapter::kIid && is_roce()) {
    *object = static_cast<spi::ISidrAdapter*>(this);
  } else {
    return Object::QueryInterface(iid, object);
  }
  AddRef();
  return spi::kSuccess;
}

HRESULT Adapter::CreateOverlappedFile(HANDLE* file) noexcept {
  if (file == nullptr) return spi::kInvalidParameter;
  return guarded([&] {
    *file = files_.create();
    return *file != nullptr ? spi::kSuccess : spi::kInsufficientResources;
  });
}

HRESULT Adapter::Query(spi::AdapterInfo* info, ULONG* size) noexcept {
  if (size == nullptr) return spi::kInvalidParameter2;
  if (std::exchange(*size, sizeof *info) < sizeof *info || info == nullptr) {
    return spi::kBufferOverflow;
  }
  // ND's documents ask for version 1, but every client passes version 2.
  if (info->info_version != spi::kVersion2 && info->info_version != spi::kVersion1) {
    return spi::kInvalidParameter1;
  }
  *info = {
      .info_version = info->info_version,
      .vendor_id = 0,
      .device_id = 0,
      .adapter_id = kId,
      .max_registration_size = std::numeric_limits<SIZE_T>::max(),
      .max_window_size = std::numeric_limits<SIZE_T>::max(),
      .max_initiator_sge = kMaxSges,
      .max_receive_sge = kMaxSges,
      .max_read_sge = kMaxSges,
      .max_transfer_length = kMaxTransferBytes,
      .max_inline_data_size = kMaxInlineBytes,
      .max_inbound_read_limit = kMaxReadsInFlight,
      .max_outbound_read_limit = kMaxReadsInFlight,
      .max_receive_queue_depth = kMaxQueueDepth,
      .max_initiator_queue_depth = kMaxQueueDepth,
      .max_shared_receive_queue_depth = kMaxSharedQueueDepth,
      .max_completion_queue_depth = kMaxCompletionDepth,
      .inline_request_threshold = 256,
      .large_request_threshold = 65536,
      .max_caller_data = stack_->transport().max_caller_data(),
      .max_callee_data = stack_->transport().max_callee_data(),
      .adapter_flags = spi::kAdapterInOrderDma | spi::kAdapterCqResize | spi::kAdapterLoopback,
  };
  return spi::kSuccess;
}

HRESULT Adapter::QueryAddressList(SOCKET_ADDRESS_LIST* list, ULONG* size) noexcept {
  return guarded([&] { return report_local_addresses(true, list, size); });
}

template <class Class, class... Arguments>
HRESULT Adapter::create_on_file(const GUID& iid, HANDLE handle, void** object,
                                Arguments... arguments) {
  File file = files_.find(handle);
  if (!file) return spi::kInvalidHandle;
  return create<Class>(iid, object, *this, std::move(file), arguments...);
}

HRESULT Adapter::CreateCompletionQueue(const GUID& iid, HANDLE file, ULONG depth, USHORT group,
                                       KAFFINITY affinity, void** object) noexcept {
  if (depth == 0 || depth > kMaxCompletionDepth) return spi::kInvalidParameter3;
  return create_on_file<CompletionQueue>(iid, file, object, depth, Affinity{group, affinity});
}

HRESULT Adapter::CreateMemoryRegion(const GUID& iid, HANDLE file, void** object) noexcept {
  return create_on_file<MemoryRegion>(iid, file, object);
}

HRESULT Adapter::CreateMemoryWindow(const GUID& iid, void** object) noexcept {
  return create<MemoryWindow>(iid, object, *this);
}

HRESULT Adapter::CreateSharedReceiveQueue(const GUID& iid, HANDLE file, ULONG depth, ULONG sges,
                                          ULONG threshold, USHORT group, KAFFINITY affinity,
                                          void** object) noexcept {
  if (depth == 0 || depth > kMaxSharedQueueDepth) return spi::kInvalidParameter3;
  if (sges > kMaxSges) return spi::kInvalidParameter4;
  return create_on_file<SharedReceiveQueue>(iid, file, object, ReceiveQueueSize{depth, sges},
                                            threshold, Affinity{group, affinity});
}

HRESULT Adapter::CreateQueuePair(const GUID& iid, spi::IUnknown* receive_results,
                                 spi::IUnknown* send_results, void* context, ULONG receive_depth,
                                 ULONG send_depth, ULONG receive_sges, ULONG send_sges,
                                 ULONG inline_bytes, void** object) noexcept {
  QueuePair::Parts parts{child_of<CompletionQueue>(*this, receive_results),
                         child_of<CompletionQueue>(*this, send_results)};
  if (!parts.receive_results) return spi::kInvalidParameter2;
  if (!parts.send_results) return spi::kInvalidParameter3;
  if (receive_depth > kMaxQueueDepth) return spi::kInvalidParameter5;
  if (send_depth > kMaxQueueDepth) return spi::kInvalidParameter6;
  if (receive_sges > kMaxSges) return spi::kInvalidParameter7;
  if (send_sges > kMaxSges) return spi::kInvalidParameter8;
  if (inline_bytes > kMaxInlineBytes) return spi::kInvalidParameter9;
  return create<QueuePair>(iid, object, *this, std::move(parts), context,
                           SendQueueSize{send_depth, send_sges, inline_bytes},
                           ReceiveQueueSize{receive_depth, receive_sges});
}

HRESULT Adapter::CreateQueuePairWithSrq(const GUID& iid, spi::IUnknown* receive_results,
                                        spi::IUnknown* send_results, spi::IUnknown* shared_queue,
                                        void* context, ULONG send_depth, ULONG send_sges,
                                        ULONG inline_bytes, void** object) noexcept {
  QueuePair::Parts parts{child_of<CompletionQueue>(*this, receive_results),
                         child_of<CompletionQueue>(*this, send_results),
                         child_of<SharedReceiveQueue>(*this, shared_queue)};
  if (!parts.receive_results) return spi::kInvalidParameter2;
  if (!parts.send_results) return spi::kInvalidParameter3;
  if (!parts.shared_receives) return spi::kInvalidParameter4;
  if (send_depth > kMaxQueueDepth) return spi::kInvalidParameter6;
  if (send_sges > kMaxSges) return spi::kInvalidParameter7;
  if (inline_bytes > kMaxInlineBytes) return spi::kInvalidParameter8;
  return create<QueuePair>(iid, object, *this, std::move(parts), context,
                           SendQueueSize{send_depth, send_sges, inline_bytes}, ReceiveQueueSize{});
}

HRESULT Adapter::CreateConnector(const GUID& iid, HANDLE file, void** object) noexcept {
  return create_on_file<Connector>(iid, file, object);
}

HRESULT Adapter::CreateListener(const GUID& iid, HANDLE file, void** object) noexcept {
  return create_on_file<Listener>(iid, file, object);
}

HRESULT Adapter::CreateSidrPort(const GUID& iid, spi::SidrEvents& events, void** port) noexcept {
  return create<NdSidrPort>(iid, port, *this, events);
}

ULONG Adapter::GetDetailFlags() noexcept {
  return spi::kDetailSoftware | spi::kDetailBatchesSends | (is_roce() ? spi::kDetailVerbs : 0) |
         (state_.keeps_first_send_rule ? spi::kDetailKeepsFirstSendRule : 0);
}

void Adapter::DisableFeatures(ULONG flags) noexcept {
  state_.keeps_first_send_rule = (flags & spi::kDisableFirstSendRule) == 0;
  state_.allows_late_receives = (flags & spi::kDisableLateReceives) == 0;
}

HRESULT Adapter::SetProtectionDomain(spi::IUnknown* object, UINT64 domain) noexcept {
  const auto region = child_of<MemoryRegion>(*this, object);
  const auto window = child_of<MemoryWindow>(*this, object);
  const auto queue_pair = child_of<QueuePair>(*this, object);
  const auto shared_queue = child_of<SharedReceiveQueue>(*this, object);
  const os::Guard guard(mutex());
  if (region) region->set_protection_domain(domain);
  if (window) window->set_protection_domain(domain);
  if (queue_pair) queue_pair->queues().set_protection_domain(domain);
  if (shared_queue) shared_queue->receives().set_protection_domain(domain);
  return region || window || queue_pair || shared_queue ? spi::kSuccess : spi::kInvalidParameter1;
}

void Adapter::EnableRemoteErrors() noexcept {
  const os::Guard guard(mutex());
  state_.reports_remote_errors = true;
}

HRESULT Adapter::GetCounter(ULONG index, const char** name, UINT64* value) noexcept {
  using enum spi::RequestType;
  if (name == nullptr || value == nullptr) return spi::kInvalidParameter;
  const os::Guard guard(mutex());
  const Counter own[] = {
      {"sends", state_.tally(kSend).requests},
      {"bytes_sent", state_.tally(kSend).bytes},
      {"receives", state_.tally(kReceive).requests},
      {"bytes_received", state_.tally(kReceive).bytes},
      {"reads", state_.tally(kRead).requests},
      {"bytes_read", state_.tally(kRead).bytes},
      {"writes", state_.tally(kWrite).requests},
      {"bytes_written", state_.tally(kWrite).bytes},
      {"late_messages", state_.late_messages},
  };
  const std::span<const Counter> transports = stack_->transport().counters();
  if (index >= std::size(own) + transports.size()) return spi::kNoMoreEntries;
  const Counter& counter = index < std::size(own) ? own[index] : transports[index - std::size(own)];
  *name = counter.name;
  *value = counter.value;
  return spi::kSuccess;
}

}  // namespace ndverbs::soft
