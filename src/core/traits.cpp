#include "core/traits.hpp"

#include "base/settings.hpp"

namespace ndverbs::core {

Traits traits_of(spi::IND2Adapter& adapter) {
  Traits traits;
  ULONG flags = 0;
  if (const auto details = spi::query<spi::IAdapterDetails>(adapter)) {
    traits.transport = details->GetTransport();
    flags = details->GetDetailFlags();
  }
  traits.needs_hold = traits.may_be_iwarp() && (flags & spi::kDetailKeepsFirstSendRule) == 0;
  // The setting is for a vendor's driver. The order of our own adapter is known.
  traits.swaps_tokens = (flags & spi::kDetailSoftware) != 0 ||
                        base::choice_setting("NDVERBS_TOKEN_ORDER", {"network", "host"}) != 1;
  return traits;
}

}  // namespace ndverbs::core
