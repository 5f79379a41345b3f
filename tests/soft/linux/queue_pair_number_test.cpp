// This needs more loopback addresses than Wine has.
#include "spi/queue_pair_number.hpp"

#include "os/udp_socket.hpp"
#include "soft/nd/client.hpp"
#include "soft/roce/packet.hpp"

namespace ndverbs::test {
namespace {

TEST(QueuePairNumber, IsInTheReqOfEachAttempt) {
  constexpr std::size_t kQpnInReqAt = 20 + 24 + 32;
  Host host(setting("NDVERBS_SOFT", "roce"));
  End calling(host);
  const UINT32 number = spi::query<spi::IQueuePairNumber>(*calling.queues)->GetNumber();
  for (const char* peer : {"127.0.0.3", "127.0.0.4"}) {
    os::UdpSocket other;
    ASSERT_EQ(other.open_at(address_of(peer, soft::roce::kUdpPort)), os::SocketError::kNone);
    calling.connector = host.connector();
    calling.begin_connect(address_of(peer, 7));
    Data request(os::UdpSocket::kReceiveSlotBytes);
    for (os::ReceivedBurst burst; other.receive(request.data(), {&burst, 1}).empty();) {
    }
    EXPECT_EQ(soft::load_big<std::uint32_t>(&request[kQpnInReqAt]) >> 8U, number);
    other.close();
    EXPECT_STATUS(calling.step.wait(), spi::kConnectionRefused);
  }
}

}  // namespace
}  // namespace ndverbs::test
