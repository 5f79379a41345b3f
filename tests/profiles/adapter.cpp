#include "profiles/adapter.hpp"

#include "profiles/connector.hpp"
#include "profiles/queues.hpp"
#include "spi/extensions.hpp"

namespace ndverbs::profiles {

Adapter::Adapter(spi::Ref<spi::IND2Adapter> adapter, const Profile& profile)
    : Wrapper(std::move(adapter)), card_(new Card{profile}) {
  spi::query<spi::IAdapterControls>(inner())->DisableFeatures(profile.disabled_features);
  ULONG size = sizeof card_->info;
  inner().Query(&card_->info, &size);
  profile.describe(card_->info);
  if (profile.strict || profile.disconnect_time.count() != 0)
    card_->relay = std::make_unique<Relay>(inner());
  if (profile.strict) ++strict_objects;
}

Adapter::~Adapter() {
  if (card_->profile.strict) --strict_objects;
}

HRESULT Adapter::CreateOverlappedFile(HANDLE* file) noexcept {
  if (const HRESULT failure = injected_failure()) return failure;
  if (!card_->relay) return inner().CreateOverlappedFile(file);
  *file = card_->relay->client_files().create();
  return *file != nullptr ? spi::kSuccess : spi::kInsufficientResources;
}

HRESULT Adapter::Query(spi::AdapterInfo* info, ULONG* size) noexcept {
  if (const HRESULT failure = injected_failure()) return failure;
  const HRESULT status = inner().Query(info, size);
  if (status != spi::kSuccess) return status;
  if (info->info_version != spi::kVersion2) return spi::kInvalidParameter;
  *info = card_->info;
  return status;
}

HRESULT Adapter::QueryAddressList(SOCKET_ADDRESS_LIST* list, ULONG* size) noexcept {
  return inner().QueryAddressList(list, size);
}

// `create` takes an id, the file for softnd's requests, and where to put softnd's object.
template <class Object, class Create>
HRESULT Adapter::create_on_file(const GUID& iid, HANDLE file, void** object, Create create) {
  Home home{card_};
  if (card_->relay) {
    home.file = card_->relay->client_files().find(file);
    if (!home.file) misuse("a handle did not come from this adapter's CreateOverlappedFile");
    file = card_->relay->inner_file();
  }
  return wrap<Object>(
      iid, object, [&](const GUID& id, void** out) { return create(id, file, out); }, home);
}

HRESULT Adapter::CreateCompletionQueue(const GUID& iid, HANDLE file, ULONG depth, USHORT group,
                                       KAFFINITY affinity, void** object) noexcept {
  if (depth > card_->info.max_completion_queue_depth) return spi::kInvalidParameter;
  return create_on_file<CompletionQueue>(iid, file, object, [&](auto& id, HANDLE on, void** out) {
    return inner().CreateCompletionQueue(id, on, depth, group, affinity, out);
  });
}

HRESULT Adapter::CreateMemoryRegion(const GUID& iid, HANDLE file, void** object) noexcept {
  return create_on_file<MemoryRegion>(iid, file, object, [&](auto& id, HANDLE on, void** out) {
    return inner().CreateMemoryRegion(id, on, out);
  });
}

HRESULT Adapter::CreateMemoryWindow(const GUID& iid, void** object) noexcept {
  return inner().CreateMemoryWindow(iid, object);
}

HRESULT Adapter::CreateSharedReceiveQueue(const GUID& iid, HANDLE file, ULONG depth, ULONG sge,
                                          ULONG threshold, USHORT group, KAFFINITY affinity,
                                          void** object) noexcept {
  if (card_->profile.mlx4_faults) return spi::kNotImplemented;
  return create_on_file<SharedReceiveQueue>(
      iid, file, object, [&](auto& id, HANDLE on, void** out) {
        return inner().CreateSharedReceiveQueue(id, on, depth, sge, threshold, group, affinity,
                                                out);
      });
}

HRESULT Adapter::CreateConnector(const GUID& iid, HANDLE file, void** object) noexcept {
  return create_on_file<Connector>(iid, file, object, [&](auto& id, HANDLE on, void** out) {
    return inner().CreateConnector(id, on, out);
  });
}

HRESULT Adapter::CreateListener(const GUID& iid, HANDLE file, void** object) noexcept {
  return create_on_file<Listener>(iid, file, object, [&](auto& id, HANDLE on, void** out) {
    return inner().CreateListener(id, on, out);
  });
}

bool Adapter::queue_fits(ULONG depth, ULONG sge, ULONG inline_size) const {
  const auto room = card_->profile.queue_bytes;
  return room == nullptr || depth * (UINT64{16} * sge + inline_size) <= room(card_->info);
}

HRESULT Adapter::check_send_queue(ULONG depth, ULONG sge, ULONG inline_size) const {
  const spi::AdapterInfo& info = card_->info;
  // On mlx4 inline data works although the maximum says 0.
  if (depth > info.max_initiator_queue_depth || sge > info.max_initiator_sge ||
      (inline_size > info.max_inline_data_size && !card_->profile.mlx4_faults)) {
    return spi::kInvalidParameter;
  }
  return queue_fits(depth, sge, inline_size) ? spi::kSuccess : spi::kInsufficientResources;
}

// `create` takes an id, softnd's two completion queues, its context, and where to put its object.
template <class Create>
HRESULT Adapter::create_pair(const GUID& iid, spi::IUnknown* receive_cq, spi::IUnknown* send_cq,
                             void* context, void** object, Create create) {
  if (receive_cq == nullptr || send_cq == nullptr) return spi::kInvalidParameter;
  auto& receives = *static_cast<CompletionQueue*>(receive_cq);
  auto& sends = *static_cast<CompletionQueue*>(send_cq);
  const auto state = std::make_shared<PairState>();
  state->client_context = context;
  receives.keep(state);
  sends.keep(state);
  const auto bound = [&](const GUID& id, void** out) {
    return create(id, &receives.inner(), &sends.inner(), state.get(), out);
  };
  return wrap<QueuePair>(iid, object, bound, card_, state);
}

HRESULT Adapter::CreateQueuePair(const GUID& iid, spi::IUnknown* receive_cq, spi::IUnknown* send_cq,
                                 void* context, ULONG receive_depth, ULONG send_depth,
                                 ULONG receive_sge, ULONG send_sge, ULONG inline_size,
                                 void** object) noexcept {
  if (receive_depth > card_->info.max_receive_queue_depth ||
      receive_sge > card_->info.max_receive_sge) {
    return spi::kInvalidParameter;
  }
  if (!queue_fits(receive_depth, receive_sge, 0)) return spi::kInsufficientResources;
  if (const HRESULT failure = check_send_queue(send_depth, send_sge, inline_size)) return failure;
  const auto create = [&](auto& id, auto* receives, auto* sends, void* state, void** out) {
    return inner().CreateQueuePair(id, receives, sends, state, receive_depth, send_depth,
                                   receive_sge, send_sge, inline_size, out);
  };
  return create_pair(iid, receive_cq, send_cq, context, object, create);
}

HRESULT Adapter::CreateQueuePairWithSrq(const GUID& iid, spi::IUnknown* receive_cq,
                                        spi::IUnknown* send_cq, spi::IUnknown* shared_queue,
                                        void* context, ULONG send_depth, ULONG send_sge,
                                        ULONG inline_size, void** object) noexcept {
  if (const HRESULT failure = check_send_queue(send_depth, send_sge, inline_size)) return failure;
  const auto create = [&](auto& id, auto* receives, auto* sends, void* state, void** out) {
    return inner().CreateQueuePairWithSrq(id, receives, sends,
                                          unwrap<spi::IND2SharedReceiveQueue>(shared_queue), state,
                                          send_depth, send_sge, inline_size, out);
  };
  return create_pair(iid, receive_cq, send_cq, context, object, create);
}

}  // namespace ndverbs::profiles
