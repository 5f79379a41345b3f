// How each imitated adapter differs from softnd.
#pragma once

#include <string_view>

#include "spi/types.hpp"

namespace ndverbs::profiles {

struct Profile {
  std::string_view name;
  // Changes what softnd reports. Whatever it reports is then enforced.
  void (*describe)(spi::AdapterInfo& info);
  // Bytes that a work queue may take: its depth times (16 for each entry, plus the inline size).
  // Null for no limit.
  UINT64 (*queue_bytes)(const spi::AdapterInfo& info) = nullptr;
  // The receiver gets the largest size, filled up with zeros, as on InfiniBand and RoCE.
  bool pads_private_data = false;
  // The help that softnd must not give: spi::kForgo flags.
  ULONG forgoes = 0;
};

// The profile named in NDVERBS_TEST_PROFILE now. Null, with a warning, if there is no such profile.
const Profile* chosen_profile();

}  // namespace ndverbs::profiles
