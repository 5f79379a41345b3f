// RoCE's "port unreachable" reports, which Linux queues apart from the packets around them.
#include "os/socket.hpp"
#include "soft/nd/client.hpp"
#include "support/child.hpp"
#include "support/tcp.hpp"

namespace ndverbs::test {
namespace {

// What 127.0.0.1 answers to a RoCE packet from 127.0.0.2 while its port is closed.
void report_the_callers_port_closed() {
  const Data icmp = hex("0303 d786 0000 0000") +
                    hex("4500 001c 0000 4000 4011 3cce 7f00 0002 7f00 0001") +
                    hex("12b7 12b7 0008 0000");
  os::Socket raw;
  ASSERT_EQ(raw.open(AF_INET, SOCK_RAW, IPPROTO_ICMP), os::SocketError::kNone);
  const os::SocketAddress to = address_of("127.0.0.2");
  ASSERT_GT(sendto(raw.handle(), icmp.data(), icmp.size(), 0, to.get(), to.size()), 0);
}

TEST(PortUnreachable, FromBeforeACallerRestartedDoesNotEndItsNewConnection) {
  Host host(setting("NDVERBS_SOFT", "roce"));
  End end(host);
  const os::SocketAddress address = address_of("127.0.0.2", 7471);
  if (const auto parents_port = child_argument()) {
    const Listening listening(host, address);
    TcpSocket::connected_to(*parents_port).close();
    end.take_request(listening);
    end.begin_accept();
    EXPECT_OK(end.step.wait());
    return;
  }
  const TcpSocket rendezvous = TcpSocket::listening();
  const auto listener = start_child(rendezvous.port());
  rendezvous.accept().close();  // The child is listening now.

  // The listener is frozen so that it finds the ICMP error and the REQ at once.
  listener->freeze();
  report_the_callers_port_closed();
  end.begin_connect(address);
  listener->thaw();

  ASSERT_EQ(end.step.wait(), spi::kSuccess);
  end.begin_complete();
  EXPECT_OK(end.step.wait());
  EXPECT_EQ(listener->wait(), 0);
}

// The first ICMP error looks the same as one from before the connect.
TEST(PortUnreachable, EndsACallOnlyOnceItHasBeenRepeated) {
  ConnectedPair earlier(setting("NDVERBS_SOFT", "roce"));
  End end(earlier.active_host);
  const auto start = std::chrono::steady_clock::now();
  end.begin_connect(address_of("127.0.0.3", 7471));
  EXPECT_STATUS(end.step.wait(), spi::kConnectionRefused);
  EXPECT_GE(std::chrono::steady_clock::now() - start, std::chrono::milliseconds(100));
}

}  // namespace
}  // namespace ndverbs::test
