#include "rdm/handshake.hpp"

#include <algorithm>

namespace ndverbs::rdm {
namespace {

bool is_lower(const os::SocketAddress& one, const os::SocketAddress& other) noexcept {
  if (one.same_host(other)) return one.port() < other.port();
  return std::ranges::lexicographical_compare(one.host_bytes(), other.host_bytes());
}

}  // namespace

Answer answer_to(const ConnectData& request, const os::SocketAddress& local,
                 const os::SocketAddress& peer, const Existing& existing) noexcept {
  if (peer == local) return Answer::kAcceptBeside;
  switch (existing.state) {
    case Existing::State::kNone: return Answer::kAccept;
    // When requests cross, that of the higher address wins.
    case Existing::State::kConnecting:
      return is_lower(peer, local) ? Answer::kRejectAsDuplicate : Answer::kReplace;
    case Existing::State::kAcceptingOrConnected: break;
  }
  // Another process id means that the peer has restarted.
  const bool is_same = existing.process_id != 0 && existing.process_id == request.process_id;
  return is_same ? Answer::kRejectAsDuplicate : Answer::kReplace;
}

}  // namespace ndverbs::rdm
