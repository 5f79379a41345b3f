// How many connection requests a face holds for its program.
#pragma once

#include <cstddef>

namespace ndverbs::core {

// Linux makes a peer wait when the backlog is full, which ND cannot. So the limit is generous.
inline constexpr std::size_t kMaxPendingConnectRequests = 16384;

// For a Listener's OnRequest. If not, it warns, but at most once a minute: a peer can cause it.
bool has_room_for_request(std::size_t held) noexcept;

}  // namespace ndverbs::core
