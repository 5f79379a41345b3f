// The limit on connection requests that an API layer queues for its program.
#pragma once

#include <cstddef>

namespace ndverbs::core {

// When the backlog is full, Linux makes the peer wait. ND can only reject, so the limit is high.
inline constexpr std::size_t kMaxPendingConnectRequests = 16384;

// Whether a Listener's OnRequest handler may queue another request. If not, this warns, but at most
// once a minute, since a peer could otherwise flood the log.
bool has_room_for_request(std::size_t pending) noexcept;

}  // namespace ndverbs::core
