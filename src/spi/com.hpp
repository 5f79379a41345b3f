// The part of COM that NetworkDirect uses: reference-counted interfaces, with no COM runtime.
#pragma once

#include <memory>

#include "os/platform.hpp"

namespace ndverbs::spi {

// A virtual destructor would add a slot, so no interface has one.
struct IUnknown {
  static constexpr GUID kIid{0, 0, 0, {0xC0, 0, 0, 0, 0, 0, 0, 0x46}};

  virtual HRESULT QueryInterface(const GUID& iid, void** object) noexcept = 0;
  virtual ULONG AddRef() noexcept = 0;
  virtual ULONG Release() noexcept = 0;
};

struct IClassFactory : IUnknown {
  static constexpr GUID kIid{1, 0, 0, {0xC0, 0, 0, 0, 0, 0, 0, 0x46}};

  virtual HRESULT CreateInstance(IUnknown* outer, const GUID& iid, void** object) noexcept = 0;
  virtual HRESULT LockServer(BOOL lock) noexcept = 0;
};

// A provider's two exports, DllGetClassObject and DllCanUnloadNow.
using GetClassObject = HRESULT(const GUID& provider_id, const GUID& iid, void** object);
using CanUnloadNow = HRESULT();

struct ReleaseReference {
  void operator()(IUnknown* object) const noexcept { object->Release(); }
};

// One counted reference.
template <class Interface>
using Ref = std::unique_ptr<Interface, ReleaseReference>;

// Empty if the object lacks the interface.
template <class Interface>
Ref<Interface> query(IUnknown& object) noexcept {
  void* found = nullptr;
  if (object.QueryInterface(Interface::kIid, &found) != 0) return nullptr;
  return Ref<Interface>(static_cast<Interface*>(found));
}

}  // namespace ndverbs::spi
