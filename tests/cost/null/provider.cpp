#include "cost/null/connecting.hpp"
#include "cost/null/queues.hpp"
#include "os/environment.hpp"
#include "spi/extensions.hpp"

namespace ndverbs::null {
namespace {

template <class Made, class... Arguments>
HRESULT make(void** object, Arguments... arguments) noexcept {
  *object = new (std::nothrow) Made(std::move(arguments)...);
  return *object != nullptr ? spi::kSuccess : spi::kNoMemory;
}

class RoceDetails final : public Object<spi::IAdapterDetails> {
  spi::Transport GetTransport() noexcept override { return spi::Transport::kRoce; }
  ULONG GetDetailFlags() noexcept override { return 0; }
  HRESULT GetCounter(ULONG, const char**, UINT64*) noexcept override { return spi::kNoMoreEntries; }
};

class Adapter final : public Object<spi::IND2Adapter> {
  // The adapter's transport is unknown, and so taken for iWARP, unless the test says otherwise.
  HRESULT QueryInterface(const GUID& iid, void** object) noexcept override {
    if (iid == spi::IAdapterDetails::kIid &&
        os::environment_variable("NDVERBS_TEST_NULL_IS_ROCE")) {
      return make<RoceDetails>(object);
    }
    return Object::QueryInterface(iid, object);
  }

  HRESULT CreateOverlappedFile(HANDLE* file) noexcept override {
    *file = files_.create();
    return spi::kSuccess;
  }

  HRESULT Query(spi::AdapterInfo* info, ULONG*) noexcept override {
    *info = {.info_version = spi::kVersion2,
             .max_registration_size = SIZE_MAX,
             .max_initiator_sge = 4,
             .max_receive_sge = 4,
             .max_read_sge = 4,
             .max_transfer_length = 1U << 30U,
             .max_inline_data_size = 256,
             .max_inbound_read_limit = 16,
             .max_outbound_read_limit = 16,
             .max_receive_queue_depth = 2048,
             .max_initiator_queue_depth = 2048,
             .max_completion_queue_depth = 2048,
             .max_caller_data = 512,
             .max_callee_data = 512};
    return spi::kSuccess;
  }

  HRESULT QueryAddressList(SOCKET_ADDRESS_LIST*, ULONG*) noexcept override {
    return spi::kNotSupported;
  }
  HRESULT CreateCompletionQueue(const GUID&, HANDLE file, ULONG depth, USHORT, KAFFINITY,
                                void** object) noexcept override {
    return make<CompletionQueue>(object, files_.find(file), depth);
  }
  HRESULT CreateMemoryRegion(const GUID&, HANDLE file, void** object) noexcept override {
    return make<MemoryRegion>(object, files_.find(file));
  }
  HRESULT CreateMemoryWindow(const GUID&, void**) noexcept override { return spi::kNotSupported; }
  HRESULT CreateSharedReceiveQueue(const GUID&, HANDLE, ULONG, ULONG, ULONG, USHORT, KAFFINITY,
                                   void**) noexcept override {
    return spi::kNotSupported;
  }
  HRESULT CreateQueuePair(const GUID&, spi::IUnknown* receives, spi::IUnknown* transmits,
                          void* context, ULONG, ULONG, ULONG, ULONG, ULONG,
                          void** object) noexcept override {
    return make<QueuePair>(object, receives, transmits, context);
  }
  HRESULT CreateQueuePairWithSrq(const GUID&, spi::IUnknown*, spi::IUnknown*, spi::IUnknown*, void*,
                                 ULONG, ULONG, ULONG, void**) noexcept override {
    return spi::kNotSupported;
  }
  HRESULT CreateConnector(const GUID&, HANDLE file, void** object) noexcept override {
    return make<Connector>(object, files_.find(file));
  }
  HRESULT CreateListener(const GUID&, HANDLE file, void** object) noexcept override {
    return make<Listener>(object, files_.find(file));
  }

  os::OverlappedFiles files_;
};

class Provider final : public Object<spi::IND2Provider> {
  HRESULT QueryAddressList(SOCKET_ADDRESS_LIST* list, ULONG* size) noexcept override {
    if (std::exchange(*size, sizeof *list) < sizeof *list) return spi::kBufferOverflow;
    *list = {1, {{reinterpret_cast<sockaddr*>(&address_), sizeof address_}}};
    return spi::kSuccess;
  }
  HRESULT ResolveAddress(const sockaddr* address, ULONG, UINT64* id) noexcept override {
    *id = 1;
    const bool ours =
        reinterpret_cast<const sockaddr_in*>(address)->sin_addr.s_addr == address_.sin_addr.s_addr;
    return ours ? spi::kSuccess : spi::kInvalidAddress;
  }
  HRESULT OpenAdapter(const GUID&, UINT64, void** object) noexcept override {
    return make<Adapter>(object);
  }

  sockaddr_in address_ = the_address();
};

}  // namespace
}  // namespace ndverbs::null

NDVERBS_EXPORT HRESULT DllGetClassObject(const GUID&, const GUID& iid, void** object) {
  using namespace ndverbs;
  return iid == spi::IND2Provider::kIid ? null::make<null::Provider>(object) : spi::kNoInterface;
}
