// What an ND provider's library exports.
#include "soft/nd/provider.hpp"

// The catalog entry may have any id, since the library holds only this one provider.
NDVERBS_EXPORT HRESULT DllGetClassObject(const GUID& /*provider_id*/, const GUID& iid,
                                         void** object) {
  return ndverbs::soft::get_class_object(iid, object);
}

// Winsock expects this of every library in its catalog. There are no sockets to be had from ours.
NDVERBS_EXPORT int WSPStartup() {
  constexpr int kSystemNotReady = 10091;  // WSASYSNOTREADY
  return kSystemNotReady;
}

NDVERBS_EXPORT HRESULT DllCanUnloadNow() {
  constexpr HRESULT kNotYet = 1;  // S_FALSE
  return ndverbs::soft::can_unload() ? ndverbs::spi::kSuccess : kNotYet;
}
