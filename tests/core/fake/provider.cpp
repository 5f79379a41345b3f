#include <cstring>
#include <string>
#include <utility>

#include "core/fake/behaviour.hpp"
#include "cost/null/object.hpp"
#include "os/environment.hpp"
#include "os/module.hpp"

namespace ndverbs::fake {
namespace {

spi::Ref<spi::IND2Provider> load_softnd() {
  std::string error;
  os::Module module = os::Module::load(os::packaged_library_path("softnd"), error);
  void* provider = nullptr;
  module.find<spi::GetClassObject>("DllGetClassObject")({}, spi::IND2Provider::kIid, &provider);
  module.pin();
  return spi::Ref<spi::IND2Provider>(static_cast<spi::IND2Provider*>(provider));
}

class Provider final : public null::Object<spi::IND2Provider> {
 public:
  explicit Provider(const GUID& id)
      : behaviour_(static_cast<Behaviour>(id.Data1)), host_(id.Data2) {}

  HRESULT QueryAddressList(SOCKET_ADDRESS_LIST* list, ULONG* size) noexcept override {
    if (behaviour_ == Behaviour::kCannotList) return spi::kDeviceNotReady;
    if (behaviour_ == Behaviour::kHasNoAddress || host() == 0) {
      *size = 0;
      return spi::kSuccess;
    }
    constexpr ULONG kNeeded = sizeof *list + sizeof(sockaddr_in);
    if (std::exchange(*size, kNeeded) < kNeeded) return spi::kBufferOverflow;
    const sockaddr_in own = address();
    *list = {1, {{static_cast<sockaddr*>(std::memcpy(list + 1, &own, sizeof own)), sizeof own}}};
    return spi::kSuccess;
  }

  HRESULT ResolveAddress(const sockaddr* asked, ULONG size, UINT64* id) noexcept override {
    const sockaddr_in own = address();
    if (std::memcmp(asked, &own, sizeof own) != 0) return spi::kInvalidAddress;
    return softnd_->ResolveAddress(asked, size, id);
  }

  HRESULT OpenAdapter(const GUID& iid, UINT64 id, void** adapter) noexcept override {
    if (behaviour_ == Behaviour::kCannotOpen) return spi::kDeviceRemoved;
    return softnd_->OpenAdapter(iid, id, adapter);
  }

 private:
  std::uint32_t host() const {
    return host_ != 0 ? host_ : std::stoi(os::environment_variable(kHostVariable).value_or("0"));
  }

  sockaddr_in address() const {
    sockaddr_in own{AF_INET};
    own.sin_addr.s_addr = htonl(0x7f000000 | host());
    return own;
  }

  Behaviour behaviour_;
  std::uint32_t host_;
  spi::Ref<spi::IND2Provider> softnd_ = load_softnd();
};

template <class Made>
HRESULT hand_out(const GUID& provider_id, const GUID& iid, void** object) {
  return spi::Ref<Made>(new Made(provider_id))->QueryInterface(iid, object);
}

class Factory final : public null::Object<spi::IClassFactory> {
 public:
  explicit Factory(const GUID& id) : id_(id) {}

  HRESULT CreateInstance(spi::IUnknown*, const GUID& iid, void** object) noexcept override {
    return hand_out<Provider>(id_, iid, object);
  }
  HRESULT LockServer(BOOL) noexcept override { return spi::kSuccess; }

 private:
  GUID id_;
};

}  // namespace
}  // namespace ndverbs::fake

NDVERBS_EXPORT HRESULT DllGetClassObject(const GUID& provider_id, const GUID& iid, void** object) {
  using namespace ndverbs::fake;
  switch (static_cast<Behaviour>(provider_id.Data1)) {
    case Behaviour::kHasNoProvider: return ndverbs::spi::kNoInterface;
    case Behaviour::kNeedsFactory: return hand_out<Factory>(provider_id, iid, object);
    default: return hand_out<Provider>(provider_id, iid, object);
  }
}
