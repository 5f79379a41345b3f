// The port mapper on a host with more than one address.
#include "os/udp_socket.hpp"
#include "soft/mapper_frames.hpp"
#include "soft/nd/client.hpp"
#include "support/child.hpp"
#include "support/linux/private_network.hpp"
#include "support/tcp.hpp"

namespace ndverbs::test {
namespace {

TEST(PortMapper, OfAWildcardListenerServesTheAddressesThatAreFree) {
  if (delegated_to_child({{"NDVERBS_SOFT_PORT_MAPPER", "on"}})) return;
  const PrivateNetwork network;
  network.add_empty_link();
  os::UdpSocket holder;
  ASSERT_EQ(holder.open_at(address_of("127.0.0.1", 3935)), os::SocketError::kNone);
  const Host host;
  const Listening listening(host, address_of("0.0.0.0"));

  const os::SocketAddress mapper = address_of(PrivateNetwork::kOurHost, 3935);
  constexpr std::size_t kListenerAddressAt = 32;
  Data request = mapper_request();
  std::ranges::copy(std::as_bytes(mapper.host_bytes()), &request[kListenerAddressAt]);
  os::UdpSocket caller;
  ASSERT_EQ(caller.open_at(mapper.with_port(0)), os::SocketError::kNone);
  const os::Burst burst{request, request.size()};
  ASSERT_EQ(caller.send(mapper, {&burst, 1}), os::SocketError::kNone);
  EXPECT_TRUE(becomes_readable(caller.handle(), 10'000));
}

}  // namespace
}  // namespace ndverbs::test
