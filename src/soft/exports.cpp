// What an ND provider's library exports.
#include "soft/nd/provider.hpp"

// The catalog entry may have any id, since the library holds only this one provider.
NDVERBS_EXPORT HRESULT DllGetClassObject(const GUID& /*provider_id*/, const GUID& iid,
                                         void** object) {
  return ndverbs::soft::get_class_object(iid, object);
}

NDVERBS_EXPORT HRESULT DllCanUnloadNow() {
  constexpr HRESULT kNotYet = 1;  // S_FALSE
  return ndverbs::soft::can_unload() ? ndverbs::spi::kSuccess : kNotYet;
}
