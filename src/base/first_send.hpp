#pragma once

#include <chrono>
#include <optional>

namespace ndverbs::base {

// On iWARP the side that connected must send first. This is how long the other side waits for that
// before it sends all the same; empty if it never does. From NDVERBS_FIRST_SEND_GRACE_MS.
std::optional<std::chrono::milliseconds> first_send_grace();

}  // namespace ndverbs::base
