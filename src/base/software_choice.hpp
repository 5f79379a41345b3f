#pragma once

#include <optional>

namespace ndverbs::base {

enum class SoftwareChoice { kIwarp, kRoce, kOff };

// Both read NDVERBS_SOFT, and return nothing if it is unset or bad. Every library reads it, so only
// the software adapter calls the checked form, which warns of a bad value.
std::optional<SoftwareChoice> software_choice();
std::optional<SoftwareChoice> checked_software_choice();

}  // namespace ndverbs::base
