#include "profiles/profile.hpp"

#include <algorithm>
#include <array>

#include "base/log.hpp"
#include "os/environment.hpp"
#include "spi/extensions.hpp"

namespace ndverbs::profiles {
namespace {

constexpr UINT16 kMellanox = 0x15B3;
// A request of the default sizes: 4 entries and 256 bytes inline.
constexpr UINT64 kDefaultRequestBytes = 4 * 16 + 256;

// softnd does the work, so no limit can be above its own.
void lower(ULONG& limit, ULONG card_limit) { limit = std::min(limit, card_limit); }

void describe_connectx5(spi::AdapterInfo& info) {
  info.vendor_id = kMellanox;
  info.device_id = 0x1017;
  lower(info.max_initiator_sge, 30);
  lower(info.max_receive_sge, 30);
  lower(info.max_read_sge, 30);
  lower(info.max_initiator_queue_depth, 32768);
  lower(info.max_receive_queue_depth, 32768);
  lower(info.max_completion_queue_depth, 4194303);
  lower(info.max_inbound_read_limit, 16);
  lower(info.max_outbound_read_limit, 16);
  info.max_caller_data = 56;
  info.max_callee_data = 148;
}

constexpr std::array kProfiles{
    // softnd without its optional interfaces, which leaves the first-send rule to the client.
    Profile{
        .name = "plain", .describe = [](spi::AdapterInfo&) {}, .forgoes = spi::kForgoFirstSendRule},
    // Any one size may be at its maximum while the others are at their defaults, but not all.
    Profile{.name = "connectx5",
            .describe = describe_connectx5,
            .queue_bytes =
                [](const spi::AdapterInfo& info) {
                  return info.max_initiator_queue_depth * kDefaultRequestBytes;
                },
            .pads_private_data = true},
    // The same with so little room that the default depth of 384 is refused too.
    Profile{.name = "connectx5-small",
            .describe = describe_connectx5,
            .queue_bytes = [](const spi::AdapterInfo&) { return 128 * kDefaultRequestBytes; },
            .pads_private_data = true},
};

}  // namespace

const Profile* chosen_profile() {
  const std::string name = os::environment_variable("NDVERBS_TEST_PROFILE").value_or("");
  std::string names;
  for (const Profile& profile : kProfiles) {
    if (profile.name == name) return &profile;
    names.append(names.empty() ? "" : ", ").append(profile.name);
  }
  base::warn("NDVERBS_TEST_PROFILE is '{}'; it takes {}", name, names);
  return nullptr;
}

}  // namespace ndverbs::profiles
