// Wraps ND's Create methods, which take an interface id and return the object through a void**.
#pragma once

#include "core/error.hpp"
#include "spi/com.hpp"

namespace ndverbs::core {

// `make` is called with the interface id and the out pointer, and returns ND's status.
template <class Interface, class Make>
HRESULT try_create(spi::Ref<Interface>& object, Make make) noexcept {
  void* made = nullptr;
  const HRESULT status = make(Interface::kIid, &made);
  if (status != spi::kSuccess) return status;
  object.reset(static_cast<Interface*>(made));
  return object ? spi::kSuccess : spi::kInternalError;
}

template <class Interface, class Make>
spi::Ref<Interface> create(std::string_view action, Make make) {
  spi::Ref<Interface> object;
  check(try_create(object, make), action);
  return object;
}

}  // namespace ndverbs::core
