// A RoCE peer that is silent, though its host is alive.
#include <thread>

#include "soft/nd/client.hpp"
#include "support/child.hpp"
#include "support/log.hpp"
#include "support/tcp.hpp"

namespace ndverbs::test {
namespace {

constexpr std::chrono::milliseconds kStoppedPeerTimeout{600};

struct StoppedPeer : testing::Test {
  StoppedPeer() {
    if (const auto parents_port = child_argument()) play_peer(*parents_port);
    peer = start_peer();
    for (End* const end : {&idle, &busy}) {
      end->begin_connect(address);
      require(end->step.wait());
      end->begin_complete();
      require(end->step.wait());
      end->watch_disconnect();
    }
  }

  std::unique_ptr<Process> start_peer() const {
    auto started = start_child(rendezvous.port());
    rendezvous.accept().close();  // The child is listening now.
    return started;
  }

  // Echoes one message on each connection, and stays until it is killed.
  [[noreturn]] void play_peer(const std::string& parents_port) {
    const Listening listening(host, address);
    TcpSocket::connected_to(parents_port).close();
    for (End* const end : {&idle, &busy}) {
      end->receive(1, 0);
      end->take_request(listening);
      end->begin_accept();
      require(end->step.wait());
    }
    for (End* const end : {&busy, &idle}) {
      end->await(1);
      end->send(2, {});
    }
    while (true) pause();
  }

  static void expect_echo(const End& end) {
    end.receive(2, 0);
    const Dones done = end.await(2);
    EXPECT_TRUE(done == (Dones{{1}, {2}}) || done == (Dones{{2}, {1}}));
  }

  Host host{{{"NDVERBS_SOFT", "roce"},
             {"NDVERBS_SOFT_TIMEOUT_MS", std::to_string(kStoppedPeerTimeout.count())}}};
  End idle{host};
  End busy{host};
  const os::SocketAddress address = address_of("127.0.0.2", 7471);
  const TcpSocket rendezvous = TcpSocket::listening();
  std::unique_ptr<Process> peer;
};

TEST_F(StoppedPeer, KeepsItsConnectionsAndGetsWhatWasSentMeanwhile) {
  peer->freeze();
  busy.send(1, {});
  std::this_thread::sleep_for(3 * kStoppedPeerTimeout);
  ASSERT_EQ(idle.disconnected.peek(), spi::kPending);
  ASSERT_EQ(busy.disconnected.peek(), spi::kPending);
  peer->thaw();
  expect_echo(busy);
  idle.send(1, {});
  expect_echo(idle);
}

// The port is open and the host answers, as for a stopped process.
TEST_F(StoppedPeer, IsNotMistakenForOneThatHasRestarted) {
  const auto start = std::chrono::steady_clock::now();
  peer->kill();
  peer = start_peer();
  EXPECT_OK(idle.disconnected.wait());
  EXPECT_LT(std::chrono::steady_clock::now() - start, 30 * kStoppedPeerTimeout);
}

}  // namespace
}  // namespace ndverbs::test
