#include "soft/nd/provider.hpp"

#include "soft/nd/adapter.hpp"
#include "soft/nd/addresses.hpp"
#include "soft/network_stacks.hpp"

namespace ndverbs::soft {
namespace {

class Provider final : public Object<spi::ISoftwareProvider> {
 public:
  HRESULT QueryInterface(const GUID& iid, void** object) noexcept override {
    return Object::QueryInterface(iid == spi::IND2Provider::kIid ? kIid : iid, object);
  }
  HRESULT QueryAddressList(SOCKET_ADDRESS_LIST* list, ULONG* size) noexcept override {
    return guarded([&] { return report_local_addresses(protocol_.has_value(), list, size); });
  }

  HRESULT ResolveAddress(const sockaddr* address, ULONG size, UINT64* id) noexcept override {
    if (id == nullptr) return spi::kInvalidParameter3;
    return guarded([&] {
      const auto local = os::SocketAddress::from(address, size);
      if (!protocol_ || !local || !is_local(*local)) return spi::kInvalidAddress;
      *id = Adapter::kId;
      return spi::kSuccess;
    });
  }

  HRESULT OpenAdapter(const GUID& iid, UINT64 id, void** adapter) noexcept override {
    return guarded([&] {
      if (!protocol_ || id != Adapter::kId) return spi::kInvalidParameter2;
      return create<Adapter>(iid, adapter, *this, open_stack(*protocol_));
    });
  }

 private:
  std::optional<spi::Transport> protocol_ = chosen_protocol();
};

class ProviderFactory final : public Object<spi::IClassFactory> {
 public:
  HRESULT CreateInstance(spi::IUnknown* outer, const GUID& iid, void** object) noexcept override {
    return outer == nullptr ? create<Provider>(iid, object) : spi::kNoAggregation;
  }

  HRESULT LockServer(BOOL lock) noexcept override {
    if (lock != 0) {
      ++library_users;
    } else {
      --library_users;
    }
    return spi::kSuccess;
  }
};

}  // namespace

HRESULT get_class_object(const GUID& iid, void** object) noexcept {
  return iid == spi::IClassFactory::kIid ? create<ProviderFactory>(iid, object)
                                         : create<Provider>(iid, object);
}

bool can_unload() noexcept { return library_users == 0; }

}  // namespace ndverbs::soft
