#pragma once

#include <memory>

#include "os/overlapped_file.hpp"
#include "os/random.hpp"
#include "soft/nd/object.hpp"
#include "soft/network_stack.hpp"
#include "spi/extensions.hpp"
#include "spi/protection_domains.hpp"
#include "spi/remote_errors.hpp"

namespace ndverbs::soft {

// One opening of the adapter, which serves every local address.
class Adapter final : public Object<spi::IND2Adapter>,
                      private spi::IAdapterDetails,
                      private spi::IAdapterControls,
                      private spi::IProtectionDomains,
                      private spi::IRemoteErrors,
                      private spi::ISidrAdapter {
 public:
  static constexpr UINT64 kId = 1;

  Adapter(spi::IUnknown& provider, std::shared_ptr<NetworkStack> stack)
      : provider_(add_ref(provider)), stack_(std::move(stack)) {
    state_.unexpected_limit = stack_->settings().unexpected_limit;
  }

  NetworkStack& stack() const { return *stack_; }
  os::Mutex& mutex() const { return stack_->reactor().mutex(); }
  AdapterState& state() { return state_; }

  // Names the one queue pair whose sends are being batched (kOpMore). Naming another, or none,
  // transmits the batch.
  void set_batching(WorkQueues* queues) {
    if (batching_ != queues && batching_ != nullptr) batching_->transmit();
    batching_ = queues;
  }

  HRESULT QueryInterface(const GUID& iid, void** object) noexcept override;
  ULONG AddRef() noexcept override { return Object::AddRef(); }
  ULONG Release() noexcept override { return Object::Release(); }

  HRESULT CreateOverlappedFile(HANDLE* file) noexcept override;
  HRESULT Query(spi::AdapterInfo* info, ULONG* size) noexcept override;
  HRESULT QueryAddressList(SOCKET_ADDRESS_LIST* list, ULONG* size) noexcept override;
  HRESULT CreateCompletionQueue(const GUID& iid, HANDLE file, ULONG depth, USHORT group,
                                KAFFINITY affinity, void** object) noexcept override;
  HRESULT CreateMemoryRegion(const GUID& iid, HANDLE file, void** object) noexcept override;
  HRESULT CreateMemoryWindow(const GUID& iid, void** object) noexcept override;
  HRESULT CreateSharedReceiveQueue(const GUID& iid, HANDLE file, ULONG depth, ULONG sges,
                                   ULONG threshold, USHORT group, KAFFINITY affinity,
                                   void** object) noexcept override;
  HRESULT CreateQueuePair(const GUID& iid, spi::IUnknown* receive_results,
                          spi::IUnknown* send_results, void* context, ULONG receive_depth,
                          ULONG send_depth, ULONG receive_sges, ULONG send_sges, ULONG inline_bytes,
                          void** object) noexcept override;
  HRESULT CreateQueuePairWithSrq(const GUID& iid, spi::IUnknown* receive_results,
                                 spi::IUnknown* send_results, spi::IUnknown* shared_queue,
                                 void* context, ULONG send_depth, ULONG send_sges,
                                 ULONG inline_bytes, void** object) noexcept override;
  HRESULT CreateConnector(const GUID& iid, HANDLE file, void** object) noexcept override;
  HRESULT CreateListener(const GUID& iid, HANDLE file, void** object) noexcept override;

 private:
  spi::Transport GetTransport() noexcept override { return stack_->protocol(); }
  ULONG GetDetailFlags() noexcept override;
  HRESULT GetCounter(ULONG index, const char** name, UINT64* value) noexcept override;
  void DisableFeatures(ULONG flags) noexcept override;
  HRESULT SetProtectionDomain(spi::IUnknown* object, UINT64 domain) noexcept override;
  void EnableRemoteErrors() noexcept override;
  HRESULT CreateSidrPort(const GUID& iid, spi::SidrEvents& events, void** port) noexcept override;
  bool is_roce() const { return stack_->protocol() == spi::Transport::kRoce; }

  template <class Class, class... Arguments>
  HRESULT create_on_file(const GUID& iid, HANDLE handle, void** object, Arguments... arguments);

  // libfabric counts on this reference: at unload it releases the provider once more for each
  // adapter, and never releases the adapters.
  Ref<spi::IUnknown> provider_;
  std::shared_ptr<NetworkStack> stack_;
  AdapterState state_{KeyTable(os::RandomNumbers())};
  WorkQueues* batching_ = nullptr;
  os::OverlappedFiles files_;
};

}  // namespace ndverbs::soft
