#include "profiles/adapter.hpp"

#include "profiles/connector.hpp"
#include "spi/extensions.hpp"

namespace ndverbs::profiles {

Adapter::Adapter(spi::Ref<spi::IND2Adapter> adapter, const Profile& profile)
    : Wrapper(std::move(adapter)), profile_(profile) {
  spi::query<spi::IAdapterControls>(inner())->Forgo(profile_.forgoes);
  ULONG size = sizeof info_;
  inner().Query(&info_, &size);
  profile_.describe(info_);
}

HRESULT Adapter::CreateOverlappedFile(HANDLE* file) noexcept {
  return inner().CreateOverlappedFile(file);
}

HRESULT Adapter::Query(spi::AdapterInfo* info, ULONG* size) noexcept {
  const HRESULT status = inner().Query(info, size);
  if (status == spi::kSuccess) *info = info_;
  return status;
}

HRESULT Adapter::QueryAddressList(SOCKET_ADDRESS_LIST* list, ULONG* size) noexcept {
  return inner().QueryAddressList(list, size);
}

HRESULT Adapter::CreateCompletionQueue(const GUID& iid, HANDLE file, ULONG depth, USHORT group,
                                       KAFFINITY affinity, void** object) noexcept {
  if (depth > info_.max_completion_queue_depth) return spi::kInvalidParameter;
  return inner().CreateCompletionQueue(iid, file, depth, group, affinity, object);
}

HRESULT Adapter::CreateMemoryRegion(const GUID& iid, HANDLE file, void** object) noexcept {
  return inner().CreateMemoryRegion(iid, file, object);
}

HRESULT Adapter::CreateMemoryWindow(const GUID& iid, void** object) noexcept {
  return inner().CreateMemoryWindow(iid, object);
}

HRESULT Adapter::CreateSharedReceiveQueue(const GUID& iid, HANDLE file, ULONG depth, ULONG sge,
                                          ULONG threshold, USHORT group, KAFFINITY affinity,
                                          void** object) noexcept {
  return inner().CreateSharedReceiveQueue(iid, file, depth, sge, threshold, group, affinity,
                                          object);
}

bool Adapter::queue_fits(ULONG depth, ULONG sge, ULONG inline_size) const {
  return profile_.queue_bytes == nullptr ||
         depth * (UINT64{16} * sge + inline_size) <= profile_.queue_bytes(info_);
}

HRESULT Adapter::check_send_queue(ULONG depth, ULONG sge, ULONG inline_size) const {
  if (depth > info_.max_initiator_queue_depth || sge > info_.max_initiator_sge) {
    return spi::kInvalidParameter;
  }
  return queue_fits(depth, sge, inline_size) ? spi::kSuccess : spi::kInsufficientResources;
}

HRESULT Adapter::CreateQueuePair(const GUID& iid, spi::IUnknown* receive_cq, spi::IUnknown* send_cq,
                                 void* context, ULONG receive_depth, ULONG send_depth,
                                 ULONG receive_sge, ULONG send_sge, ULONG inline_size,
                                 void** object) noexcept {
  if (receive_depth > info_.max_receive_queue_depth || receive_sge > info_.max_receive_sge) {
    return spi::kInvalidParameter;
  }
  if (!queue_fits(receive_depth, receive_sge, 0)) return spi::kInsufficientResources;
  const HRESULT status = check_send_queue(send_depth, send_sge, inline_size);
  if (status != spi::kSuccess) return status;
  return inner().CreateQueuePair(iid, receive_cq, send_cq, context, receive_depth, send_depth,
                                 receive_sge, send_sge, inline_size, object);
}

HRESULT Adapter::CreateQueuePairWithSrq(const GUID& iid, spi::IUnknown* receive_cq,
                                        spi::IUnknown* send_cq, spi::IUnknown* shared_queue,
                                        void* context, ULONG send_depth, ULONG send_sge,
                                        ULONG inline_size, void** object) noexcept {
  const HRESULT status = check_send_queue(send_depth, send_sge, inline_size);
  if (status != spi::kSuccess) return status;
  return inner().CreateQueuePairWithSrq(iid, receive_cq, send_cq, shared_queue, context, send_depth,
                                        send_sge, inline_size, object);
}

HRESULT Adapter::CreateConnector(const GUID& iid, HANDLE file, void** object) noexcept {
  const auto create = [&](const GUID& id, void** out) {
    return inner().CreateConnector(id, file, out);
  };
  return wrap<Connector>(iid, object, create, profile_, info_);
}

HRESULT Adapter::CreateListener(const GUID& iid, HANDLE file, void** object) noexcept {
  const auto create = [&](const GUID& id, void** out) {
    return inner().CreateListener(id, file, out);
  };
  return wrap<Listener>(iid, object, create);
}

}  // namespace ndverbs::profiles
