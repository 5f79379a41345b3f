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

// The figures are those of the mlx4 provider's source, and of a ConnectX-3 Pro where measured.
void describe_connectx3(spi::AdapterInfo& info) {
  info.vendor_id = kMellanox;
  info.device_id = 0x1007;
  lower(info.max_transfer_length, 1U << 30U);
  lower(info.max_inbound_read_limit, 16);
  lower(info.max_outbound_read_limit, 128);
  // Drivers are known to report unequal depths. These two are our choice.
  lower(info.max_initiator_queue_depth, 16351);
  lower(info.max_receive_queue_depth, 16384);
  info.max_inline_data_size = 0;
  info.inline_request_threshold = 172;
  info.max_caller_data = 56;
  info.max_callee_data = 148;
  info.adapter_flags = spi::kAdapterInOrderDma | spi::kAdapterMultiEngine | spi::kAdapterLoopback;
}

void describe_iwarp_card(spi::AdapterInfo& info) {
  info.vendor_id = 0x1425;  // Chelsio
  info.max_read_sge = 1;
}

void describe_as_softnd(spi::AdapterInfo&) {}

// Any one size may be at its maximum while the others are at their defaults, but not all.
UINT64 room_for_one_maximum(const spi::AdapterInfo& info) {
  return info.max_initiator_queue_depth * kDefaultRequestBytes;
}

// Gives so little room that the default depth of 384 is refused too.
UINT64 little_room(const spi::AdapterInfo&) { return 128 * kDefaultRequestBytes; }

// Mellanox's cards are not iWARP, so softnd keeps the first-send rule for them.
constexpr std::array kProfiles{
    Profile{.name = "plain",
            .describe = describe_as_softnd,
            .disabled_features = spi::kDisableFirstSendRule},
    Profile{.name = "connectx5",
            .describe = describe_connectx5,
            .queue_bytes = room_for_one_maximum,
            .mellanox_handshake = true,
            .misreads_empty_buffers = true,
            .disabled_features = spi::kDisableLateReceives},
    Profile{.name = "connectx5-small",
            .describe = describe_connectx5,
            .queue_bytes = little_room,
            .mellanox_handshake = true,
            .misreads_empty_buffers = true,
            .disabled_features = spi::kDisableLateReceives},
    Profile{.name = "connectx3",
            .describe = describe_connectx3,
            .queue_bytes = room_for_one_maximum,
            .mellanox_handshake = true,
            .mlx4_faults = true,
            .misreads_empty_buffers = true,
            .disabled_features = spi::kDisableLateReceives},
    Profile{.name = "written-with-immediates",
            .describe = describe_connectx3,
            .written_with_immediate = 4096},
    Profile{.name = "iwarp-card",
            .describe = describe_iwarp_card,
            .iwarp_rules = true,
            .disconnect_time = std::chrono::milliseconds(5),
            .disabled_features = spi::kDisableFirstSendRule | spi::kDisableLateReceives},
    Profile{.name = "stalled-disconnect",
            .describe = describe_iwarp_card,
            .disconnect_time = std::chrono::hours(1)},
    Profile{.name = "blocking-accept", .describe = describe_as_softnd, .blocks_in_accept = true},
    Profile{.name = "awe-memory", .describe = describe_as_softnd, .cannot_secure_memory = true},
    Profile{.name = "broken", .describe = describe_as_softnd, .breaks_promises = true},
    Profile{.name = "strict",
            .describe = describe_as_softnd,
            .strict = true,
            .disabled_features = spi::kDisableFirstSendRule},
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
