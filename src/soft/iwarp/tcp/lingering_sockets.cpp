#include "soft/iwarp/tcp/lingering_sockets.hpp"

#include <algorithm>

#include "soft/iwarp/tcp/connection.hpp"

namespace ndverbs::soft::iwarp {

void LingeringSockets::trim() {
  while (rejected_.size() >= kMaxRejectedPeers) rejected_.front()->close();
}

bool LingeringSockets::close_one() {
  if (!rejected_.empty()) {
    rejected_.front()->close();
    return true;
  }
  const auto done = std::ranges::find(fin_sent_, 0U, &TcpConnection::undelivered_bytes);
  if (done == fin_sent_.end()) return false;
  (*done)->close();
  return true;
}

}  // namespace ndverbs::soft::iwarp
