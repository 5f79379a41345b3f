// What all ND objects have in common.
#pragma once

#include <atomic>
#include <memory>
#include <type_traits>

#include "base/assert.hpp"
#include "os/loader_state.hpp"
#include "soft/guarded.hpp"
#include "spi/nd.hpp"

namespace ndverbs::soft {

// The library may be unloaded only while this is zero.
inline std::atomic<std::size_t> library_users{0};

template <class NdInterface>
class Object : public NdInterface {
 public:
  using Interface = NdInterface;
  // Only our own objects answer to this interface id, so it makes a cast from IUnknown safe.
  static constexpr GUID kOwnIid{
      Interface::kIid.Data1, 0x50F7, 0x4E0D, {0x9B, 0x21, 0x6C, 0xD3, 0x58, 0xAE, 0x04, 0x7F}};

  Object(const Object&) = delete;
  Object& operator=(const Object&) = delete;

  HRESULT QueryInterface(const GUID& iid, void** object) noexcept override {
    if (object == nullptr) return spi::kInvalidParameter;
    const bool known =
        iid == Interface::kIid || iid == kOwnIid || iid == spi::IUnknown::kIid ||
        (std::is_base_of_v<spi::IND2Overlapped, Interface> && iid == spi::IND2Overlapped::kIid);
    *object = known ? static_cast<Interface*>(this) : nullptr;
    if (!known) return spi::kNoInterface;
    ++references_;
    return spi::kSuccess;
  }

  ULONG AddRef() noexcept override { return ++references_; }

  ULONG Release() noexcept override {
    // Any reference may be the last, whose destructor takes the adapter's lock.
    NDVERBS_ASSERT(!caller_holds_lock());
    const ULONG left = --references_;
    // A DLL's destructor may release us at exit, when a lock may be held by a thread that is gone.
    if (left == 0 && !os::threads_have_ended()) delete this;
    return left;
  }

 protected:
  Object() { ++library_users; }
  virtual ~Object() { --library_users; }

 private:
  virtual bool caller_holds_lock() const noexcept { return false; }

  std::atomic<ULONG> references_{1};
};

template <class Class>
struct ReleaseObject {
  void operator()(Class* object) const noexcept { object->Release(); }
};

// One counted reference to an object of ours.
template <class Class>
using Ref = std::unique_ptr<Class, ReleaseObject<Class>>;

template <class Class>
Ref<Class> add_ref(Class& object) {
  object.AddRef();
  return Ref<Class>(&object);
}

// Makes an object, and gives the client the interface that it asked for.
template <class Class, class... Arguments>
HRESULT create(const GUID& iid, void** object, Arguments&&... arguments) noexcept {
  if (object == nullptr) return spi::kInvalidParameter;
  *object = nullptr;
  return guarded([&] {
    const Ref<Class> made(std::make_unique<Class>(std::forward<Arguments>(arguments)...).release());
    return made->QueryInterface(iid, object);
  });
}

}  // namespace ndverbs::soft
