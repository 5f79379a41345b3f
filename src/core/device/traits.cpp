#include "core/device/traits.hpp"

#include "base/settings.hpp"
#include "spi/protection_domains.hpp"
#include "spi/remote_errors.hpp"
#include "spi/verbs_queue_pair.hpp"

namespace ndverbs::core {
namespace {

using enum spi::Transport;

// A request's private data limit hints at the transport. The CM REQ of InfiniBand and RoCE holds 92
// bytes, or 56 after the IP addressing header. iWARP's MPA Request holds hundreds.
enum class PrivateDataLimit : std::uint8_t { kAny, kSmall, kLarge };
constexpr ULONG kMaxReqPrivateData = 92;

constexpr UINT16 kAnyVendor = 0;

struct TransportRule {
  UINT16 vendor;
  std::optional<os::LinkKind> link;
  PrivateDataLimit limit;
  spi::Transport transport;
};

// The first matching rule decides. If none matches, the transport is unknown and is treated as
// iWARP, since deferring a send needlessly costs only time. For that reason vendors whose cards
// speak both protocols have no rule for RoCE.
constexpr TransportRule kTransportRules[] = {
    {kAnyVendor, os::LinkKind::kInfiniBand, PrivateDataLimit::kAny, kInfiniBand},
    {0x15B3, {}, PrivateDataLimit::kSmall, kRoce},   // Mellanox
    {0x02C9, {}, PrivateDataLimit::kSmall, kRoce},   // Mellanox, by its OUI
    {0x14E4, {}, PrivateDataLimit::kSmall, kRoce},   // Broadcom
    {0x1414, {}, PrivateDataLimit::kSmall, kRoce},   // Microsoft
    {0x1425, {}, PrivateDataLimit::kAny, kIwarp},    // Chelsio
    {0x8086, {}, PrivateDataLimit::kLarge, kIwarp},  // Intel
    {0x1077, {}, PrivateDataLimit::kLarge, kIwarp},  // Marvell
};

spi::Transport chosen_or_guessed(const spi::AdapterInfo& info, os::LinkKind link) {
  constexpr spi::Transport kChoices[] = {kUnknown, kIwarp, kRoce, kInfiniBand, kInfiniBand};
  const spi::Transport chosen =
      kChoices[base::choice_setting("NDVERBS_TRANSPORT",
                                    {"auto", "iwarp", "roce", "infiniband", "ib"})
                   .value_or(0)];
  return chosen != kUnknown ? chosen : guess_transport(info, link);
}

}  // namespace

spi::Transport guess_transport(const spi::AdapterInfo& info, os::LinkKind link) noexcept {
  const PrivateDataLimit limit = info.max_caller_data <= kMaxReqPrivateData
                                     ? PrivateDataLimit::kSmall
                                     : PrivateDataLimit::kLarge;
  for (const TransportRule& rule : kTransportRules) {
    if ((rule.vendor == kAnyVendor || rule.vendor == info.vendor_id) &&
        rule.link.value_or(link) == link &&
        (rule.limit == PrivateDataLimit::kAny || rule.limit == limit)) {
      return rule.transport;
    }
  }
  return kUnknown;
}

const char* transport_name(spi::Transport transport) noexcept {
  switch (transport) {
    case kIwarp: return "iWARP";
    case kRoce: return "RoCE";
    case kInfiniBand: return "InfiniBand";
    default: return "unknown";
  }
}

Traits traits_of(spi::IND2Adapter& adapter, const spi::AdapterInfo& info, os::LinkKind link) {
  Traits traits;
  ULONG flags = 0;
  // The settings only override our guesses, so an adapter that describes itself ignores them.
  if (const auto details = spi::query<spi::IAdapterDetails>(adapter)) {
    traits.transport = details->GetTransport();
    flags = details->GetDetailFlags();
  } else {
    traits.transport = chosen_or_guessed(info, link);
    traits.swaps_tokens = base::choice_setting("NDVERBS_TOKEN_ORDER", {"network", "host"}) != 1;
    traits.allows_late_receives = base::switch_setting("NDVERBS_LATE_RECEIVES").value_or(false);
  }
  if (const auto errors = spi::query<spi::IRemoteErrors>(adapter)) {
    errors->EnableRemoteErrors();
    traits.reports_remote_errors = true;
  }
  traits.has_protection_domains = spi::query<spi::IProtectionDomains>(adapter) != nullptr;
  traits.is_software = (flags & spi::kDetailSoftware) != 0;
  if (traits.is_software) traits.allows_late_receives = true;
  traits.has_verbs_queue_pairs = (flags & spi::kDetailVerbs) != 0;
  traits.batches_sends = (flags & spi::kDetailBatchesSends) != 0;
  traits.defers_first_send = traits.may_be_iwarp() && (flags & spi::kDetailKeepsFirstSendRule) == 0;
  return traits;
}

}  // namespace ndverbs::core
