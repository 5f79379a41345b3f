// What the software adapter can do. docs/softnd.md lists these for users.
#pragma once

#include <cstddef>
#include <cstdint>

namespace ndverbs::soft {

inline constexpr std::uint32_t kMaxQueueDepth = 32768;
inline constexpr std::uint32_t kMaxSharedQueueDepth = 1U << 20U;
inline constexpr std::uint32_t kMaxCompletionDepth = 1U << 22U;
inline constexpr std::uint32_t kMaxSges = 32;
inline constexpr std::uint32_t kMaxInlineBytes = 1024;
inline constexpr std::uint32_t kMaxTransferBytes = 1U << 31U;
inline constexpr std::uint32_t kMaxReadsInFlight = 128;

// Connections that have not yet sent their whole request, and whole requests that the client has
// not yet collected. Both are counted for each listener.
inline constexpr std::size_t kMaxPendingHandshakes = 4096;
inline constexpr std::size_t kMaxWaitingRequests = 16384;
// The limit, for each opening of the adapter, on peers that were rejected or broke the protocol and
// have not closed their socket.
inline constexpr std::size_t kMaxRejectedPeers = 1024;

}  // namespace ndverbs::soft
