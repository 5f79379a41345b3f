#include "soft/iwarp/tcp/lingering_sockets.hpp"

#include "soft/iwarp/tcp/connection.hpp"

namespace ndverbs::soft::iwarp {

void LingeringSockets::trim() {
  while (rejected_.size() >= kMaxRejectedPeers) rejected_.front().close();
}

bool LingeringSockets::close_one() {
  if (!rejected_.empty()) {
    rejected_.front().close();
    return true;
  }
  for (TcpConnection& connection : fin_sent_) {
    if (connection.undelivered_bytes() != 0) continue;
    connection.close();
    return true;
  }
  return false;
}

}  // namespace ndverbs::soft::iwarp
