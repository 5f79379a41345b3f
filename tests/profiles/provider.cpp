// The library's entry points.
#include <cstdio>
#include <cstdlib>

#include "base/log.hpp"
#include "os/module.hpp"
#include "profiles/adapter.hpp"
#include "profiles/child.hpp"

namespace ndverbs::profiles {
namespace {

class Provider final : public Wrapper<spi::IND2Provider> {
 public:
  Provider(spi::Ref<spi::IND2Provider> provider, const Profile& profile)
      : Wrapper(std::move(provider)), profile_(profile) {}

  HRESULT QueryAddressList(SOCKET_ADDRESS_LIST* list, ULONG* size) noexcept override {
    if (const HRESULT failure = injected_failure()) return failure;
    return inner().QueryAddressList(list, size);
  }
  HRESULT ResolveAddress(const sockaddr* address, ULONG size, UINT64* id) noexcept override {
    if (const HRESULT failure = injected_failure()) return failure;
    return inner().ResolveAddress(address, size, id);
  }
  HRESULT OpenAdapter(const GUID& iid, UINT64 adapter_id, void** object) noexcept override {
    const auto open = [&](const GUID& id, void** out) {
      return inner().OpenAdapter(id, adapter_id, out);
    };
    return wrap<Adapter>(iid, object, open, profile_);
  }

 private:
  const Profile& profile_;
};

spi::GetClassObject* load_softnd() {
  const std::string path = os::packaged_library_path("softnd");
  std::string error;
  os::Module module = os::Module::load(path, error);
  if (!module) {
    base::warn("cannot load {}: {}", path, error);
    return nullptr;
  }
  auto* entry = module.find<spi::GetClassObject>("DllGetClassObject");
  module.pin();
  return entry;
}

HRESULT open_provider(const GUID& provider_id, const GUID& iid, void** object) {
  static spi::GetClassObject* const softnd = load_softnd();
  const Profile* profile = chosen_profile();
  if (softnd == nullptr || profile == nullptr) return spi::kUnsuccessful;
  const auto open = [&](const GUID& id, void** out) { return softnd(provider_id, id, out); };
  return wrap<Provider>(iid, object, open, *profile);
}

// Destroyed when the library is unloaded or the process ends.
const struct LeakCheck {
  ~LeakCheck() {
    if (strict_objects != 0)
      misuse(fmt::format("{} objects were never released", strict_objects.load()));
  }
} kLeakCheck;

}  // namespace

void misuse(std::string_view what) {
  std::fputs(fmt::format("ndprofile: misuse: {}\n", what).c_str(), stderr);
  std::fflush(nullptr);
  std::_Exit(kMisuseStatus);
}

}  // namespace ndverbs::profiles

NDVERBS_EXPORT HRESULT DllGetClassObject(const GUID& provider_id, const GUID& iid, void** object) {
  return ndverbs::profiles::open_provider(provider_id, iid, object);
}

NDVERBS_EXPORT HRESULT DllCanUnloadNow() { return ndverbs::profiles::live_objects == 0 ? 0 : 1; }
