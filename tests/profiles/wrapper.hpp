// The base of each object that stands in front of one of softnd's.
#pragma once

#include <atomic>
#include <type_traits>

#include "profiles/faults.hpp"

namespace ndverbs::profiles {

inline std::atomic<long> live_objects;

// A wrapper answers to the standard interfaces alone, which hides softnd's optional ones.
template <class Interface>
class Wrapper : public Interface {
 public:
  using Wrapped = Interface;

  explicit Wrapper(spi::Ref<Interface> inner) : inner_(std::move(inner)) { ++live_objects; }
  Wrapper(const Wrapper&) = delete;
  Wrapper& operator=(const Wrapper&) = delete;

  HRESULT QueryInterface(const GUID& iid, void** object) noexcept final {
    *object = nullptr;
    const bool overlapped =
        std::is_base_of_v<spi::IND2Overlapped, Interface> && iid == spi::IND2Overlapped::kIid;
    if (iid != Interface::kIid && iid != spi::IUnknown::kIid && !overlapped) {
      return spi::kNoInterface;
    }
    AddRef();
    *object = static_cast<Interface*>(this);
    return spi::kSuccess;
  }

  ULONG AddRef() noexcept final { return ++references_; }

  ULONG Release() noexcept final {
    const ULONG left = --references_;
    if (left == 0) delete this;
    return left;
  }

  Interface& inner() const { return *inner_; }

 protected:
  virtual ~Wrapper() {
    inner_.reset();
    --live_objects;
  }

 private:
  spi::Ref<Interface> inner_;
  std::atomic<ULONG> references_{1};
};

// Makes softnd's object with `create(iid, out)` and hands out an Object in front of it.
template <class Object, class Create, class... Arguments>
HRESULT wrap(const GUID& iid, void** object, Create create, Arguments&&... arguments) {
  using Interface = typename Object::Wrapped;
  *object = nullptr;
  if (const HRESULT failure = injected_failure()) return failure;
  void* inner = nullptr;
  const HRESULT status = create(Interface::kIid, &inner);
  if (status != spi::kSuccess) return status;
  const spi::Ref<Interface> wrapper(new Object(spi::Ref<Interface>(static_cast<Interface*>(inner)),
                                               std::forward<Arguments>(arguments)...));
  return wrapper->QueryInterface(iid, object);
}

}  // namespace ndverbs::profiles
