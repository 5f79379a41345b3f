// Closing an iWARP connection, as the kernel sees it.
#include <fmt/format.h>

#include <fstream>
#include <sstream>
#include <thread>

#include "soft/iwarp/graceful_close.hpp"
#include "soft/nd/foreign_peer.hpp"

namespace ndverbs::test {
namespace {

// Whether the socket at the other end of `peer` is in TCP's state ESTABLISHED, and so has no FIN
// queued.
bool other_end_is_established(const TcpSocket& peer) {
  std::ostringstream table;
  table << std::ifstream("/proc/self/net/tcp").rdbuf();
  return table.str().find(fmt::format(":{:04X} 01 ", std::stoi(peer.port()))) != std::string::npos;
}

// TCP would put a queued FIN into the segment that carries the last bytes, which siw may then lose.
TEST(Close, QueuesNoFinBehindBytesThatASlowPeerHasNotTaken) {
  constexpr std::size_t kSent = 100'000;
  Host host;
  const Listening listening(host);
  const TcpSocket slow = caller_of(listening);
  const int small = 16'384;
  setsockopt(slow.handle(), SOL_SOCKET, SO_RCVBUF, &small, sizeof small);
  End end(host);
  accept_caller(slow, listening, end);
  say(slow, empty_write());
  end.send(1, Data(kSent));
  EXPECT_EQ(end.await(1), (Dones{{1}}));
  end.connector.reset();

  std::this_thread::sleep_for(soft::iwarp::GracefulClose::kAnswerTimeout * 3 / 2);
  EXPECT_TRUE(other_end_is_established(slow));
  EXPECT_GT(slow.read(2 * kSent).size(), kSent) << "the read ends at our FIN";
}

}  // namespace
}  // namespace ndverbs::test
