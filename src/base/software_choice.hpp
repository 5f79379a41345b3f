#pragma once

#include <optional>

namespace ndverbs::base {

enum class SoftwareChoice { kIwarp, kRoce, kOff };

// From NDVERBS_SOFT; empty if that is unset or bad. Every library reads it, so only the software
// adapter warns of a bad value.
std::optional<SoftwareChoice> software_choice();
std::optional<SoftwareChoice> checked_software_choice();

}  // namespace ndverbs::base
