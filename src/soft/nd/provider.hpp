#pragma once

#include "spi/nd.hpp"

namespace ndverbs::soft {

// DllGetClassObject and DllCanUnloadNow. Clients ask the first either for the provider itself or
// for a class factory.
HRESULT get_class_object(const GUID& iid, void** object) noexcept;
bool can_unload() noexcept;

}  // namespace ndverbs::soft
