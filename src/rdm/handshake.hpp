// rxm's rules for a connection request, which leave two endpoints with one connection even when
// both connect at once.
#pragma once

#include "os/address.hpp"
#include "rdm/wire.hpp"

namespace ndverbs::rdm {

// What we have with the peer that a request comes from.
struct Existing {
  enum class State : std::uint8_t { kNone, kConnecting, kAcceptingOrConnected };

  State state = State::kNone;
  std::uint32_t process_id = 0;  // The peer's, or 0 while we are connecting.
};

enum class Answer : std::uint8_t {
  kAccept,
  kReplace,       // Close what exists, and accept.
  kAcceptBeside,  // It is our own request. Both ends of that connection are kept.
  kRejectAsDuplicate,
};

// `local` and `peer` are the addresses that the two listen on.
Answer answer_to(const ConnectData& request, const os::SocketAddress& local,
                 const os::SocketAddress& peer, const Existing& existing) noexcept;

// Whether a request is of a protocol that we speak.
inline bool is_compatible(const ConnectData& request) noexcept {
  return request.versions == ConnectData::kVersions && request.eager_limit == kEagerLimit &&
         request.queue_pair == 0;
}

}  // namespace ndverbs::rdm
