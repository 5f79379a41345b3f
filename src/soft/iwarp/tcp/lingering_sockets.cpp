#include "soft/iwarp/tcp/lingering_sockets.hpp"

#include <algorithm>

#include "soft/iwarp/tcp/connection.hpp"

namespace ndverbs::soft::iwarp {

void Stragglers::trim() {
  while (unwelcome_.size() >= kMaxUnwelcomePeers) unwelcome_.front()->close();
}

bool Stragglers::close_one() {
  if (!unwelcome_.empty()) {
    unwelcome_.front()->close();
    return true;
  }
  const auto done = std::ranges::find(dismissed_, 0U, &TcpLink::undelivered_bytes);
  if (done == dismissed_.end()) return false;
  (*done)->close();
  return true;
}

}  // namespace ndverbs::soft::iwarp
