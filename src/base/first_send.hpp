#pragma once

#include <chrono>
#include <optional>

namespace ndverbs::base {

// On iWARP the side that connected must send first. Returns how long the accepting side waits for
// that message before it sends anyway, or nothing if it waits for ever. The setting is
// NDVERBS_FIRST_SEND_GRACE_MS.
std::optional<std::chrono::milliseconds> first_send_grace();

}  // namespace ndverbs::base
