// Both halves of the port mapper, against a peer that is played byte by byte.
#include <thread>

#include "os/udp_socket.hpp"
#include "soft/mapper_frames.hpp"
#include "soft/nd/foreign_peer.hpp"
#include "support/log.hpp"

namespace ndverbs::test {
namespace {

Environment with_mapper() { return setting("NDVERBS_SOFT_PORT_MAPPER", "on"); }
os::SocketAddress mapper_address() { return address_of("127.0.0.1", 3935); }

os::SocketAddress address_of_port(const TcpSocket& socket) {
  return address_of("127.0.0.1", static_cast<std::uint16_t>(std::stoi(socket.port())));
}

bool mapper_port_is_free() {
  return os::UdpSocket().open_at(mapper_address()) == os::SocketError::kNone;
}

class MapperPeer {
 public:
  explicit MapperPeer(const os::SocketAddress& at = address_of("127.0.0.1")) {
    EXPECT_EQ(socket_.open_at(at), os::SocketError::kNone);
  }

  // Empty if nothing comes in time.
  Data hear(int milliseconds = 10'000) {
    Data slot(os::UdpSocket::kReceiveSlotBytes);
    os::ReceivedBurst burst;
    if (!becomes_readable(socket_.handle(), milliseconds)) return {};
    if (socket_.receive(slot.data(), {&burst, 1}).empty()) return {};
    other_ = burst.from;
    return {burst.bytes.begin(), burst.bytes.end()};
  }

  // Sends to whoever was heard last, or at first to the mapper's port.
  void say(Data bytes) {
    const os::Burst burst{bytes, bytes.size()};
    EXPECT_EQ(socket_.send(other_, {&burst, 1}), os::SocketError::kNone);
  }

 private:
  os::UdpSocket socket_;
  os::SocketAddress other_ = mapper_address();
};

Data mapper_answer(Data request, unsigned first_byte, std::uint16_t port) {
  request.resize(48);
  request[0] = static_cast<std::byte>(first_byte);
  request[2] = request[3] = {};
  request[4] = static_cast<std::byte>(port >> 8U);
  request[5] = static_cast<std::byte>(port);
  return request;
}

class MappedCall : public testing::Test {
 protected:
  void call(const TcpSocket& port) {
    end.begin_connect(address_of_port(port));
    request = mapper.hear();
    ASSERT_EQ(request.size(), 64U);
  }

  void map() { mapper.say(mapper_answer(request, 0x14, address_of_port(mapped).port())); }

  void expect_call_on(const TcpSocket& port) {
    ASSERT_TRUE(becomes_readable(port.handle(), 10'000));
    const TcpSocket peer = port.accept();
    expect_to_hear(peer, mpa_request("1002 0004 8010 4010"));
    say(peer, mpa_reply("1002 0004 8010 4010"));
    EXPECT_OK(end.step.wait());
  }

  MapperPeer mapper{mapper_address()};
  Host host{with_mapper()};
  End end{host};
  TcpSocket mapped = TcpSocket::listening();
  Data request;
};

TEST_F(MappedCall, GoesToTheMappedPortAndAcknowledgesIt) {
  const TcpSocket closed = TcpSocket::bound();
  call(closed);
  map();
  expect_call_on(mapped);
  EXPECT_EQ(address_from(*end.connector, &spi::IND2Connector::GetPeerAddress),
            address_of_port(closed));
  Data ack = mapper.hear();
  while (ack == request) ack = mapper.hear();
  EXPECT_EQ(ack, mapper_answer(request, 0x24, address_of_port(mapped).port()));
}

TEST_F(MappedCall, LeavesASilentServerOnThePlainPortAndSurvivesALostRequest) {
  const TcpSocket plain = TcpSocket::listening();
  call(plain);
  const TcpSocket stranger = plain.accept();
  expect_to_hear(stranger, mpa_request("1002 0004 8010 4010"));
  EXPECT_EQ(mapper.hear(), request);
  map();
  expect_call_on(mapped);
  expect_close(stranger);
}

TEST_F(MappedCall, IsNotEndedByAnotherProtocolOnThePlainPort) {
  const TcpSocket plain = TcpSocket::listening();
  const Log log([&] {
    call(plain);
    const TcpSocket stranger = plain.accept();
    expect_to_hear(stranger, mpa_request("1002 0004 8010 4010"));
    say(stranger, text("220 ready\r\n"));
    expect_close(stranger);
    map();
    expect_call_on(mapped);
  });
  EXPECT_TRUE(log.lines_with({"does not speak iWARP"}).empty());
}

TEST_F(MappedCall, StartsAgainWithRevision2) {
  const TcpSocket plain = TcpSocket::listening();
  call(plain);
  expect_to_hear(plain.accept(), mpa_request("1002 0004 8010 4010"));
  const TcpSocket second = plain.accept();
  expect_to_hear(second, mpa_request("0001 0000"));
  map();
  expect_call_on(mapped);
}

TEST_F(MappedCall, TakesOnlyThePortOfAnAcceptWithItsHandle) {
  const TcpSocket plain = TcpSocket::listening();
  const TcpSocket wrong = TcpSocket::listening();
  call(plain);
  Data forged = mapper_answer(request, 0x14, address_of_port(wrong).port());
  forged[15] ^= std::byte{1};
  mapper.say(forged);
  mapper.say(mapper_answer(request, 0x24, address_of_port(wrong).port()));
  mapper.say(mapper_answer(request, 0x14, 0));
  request[35] = std::byte{2};  // The listener's address becomes 127.0.0.2.
  map();
  expect_call_on(mapped);
  EXPECT_FALSE(becomes_readable(wrong.handle(), 0));
}

TEST_F(MappedCall, StaysOnThePlainPortAfterAReject) {
  const TcpSocket plain = TcpSocket::listening();
  call(plain);
  mapper.say(mapper_answer(request, 0x34, address_of_port(mapped).port()));
  expect_call_on(plain);
}

TEST_F(MappedCall, DoesNotWaitForASilentMapperAndIgnoresItsLateAnswer) {
  const TcpSocket plain = TcpSocket::listening();
  call(plain);
  expect_call_on(plain);
  map();
  EXPECT_FALSE(becomes_readable(mapped.handle(), 50));
}

TEST_F(MappedCall, ToAClosedPortIsRefusedThoughTheMapperIsSilent) {
  const TcpSocket closed = TcpSocket::bound();
  const auto start = std::chrono::steady_clock::now();
  call(closed);
  EXPECT_STATUS(end.step.wait(), spi::kConnectionRefused);
  EXPECT_LT(std::chrono::steady_clock::now() - start, std::chrono::seconds(5));
}

TEST(PortMapper, AnswersForAsLongAsSomeListenerIsOpen) {
  const Host host(with_mapper());
  std::optional<Listening> first(host);
  std::optional<Listening> second(host);
  first.reset();
  MapperPeer caller;
  caller.say(mapper_request());
  EXPECT_EQ(caller.hear(), mapper_accept());
  second.reset();
  EXPECT_TRUE(mapper_port_is_free());
}

TEST(PortMapper, AnswersOnlyRequestsForAnAddressOfItsOwn) {
  const Host host(with_mapper());
  for (const char* const address : {"127.0.0.1", "0.0.0.0"}) {
    const Listening listening(host, address_of(address));
    MapperPeer caller;
    caller.say(mapper_request("c6336401"));
    caller.say(mapper_answer(mapper_request(), 0x14, 1));
    caller.say(mapper_request());
    EXPECT_EQ(caller.hear(), mapper_accept());
    EXPECT_EQ(caller.hear(20), Data());
  }
}

TEST(PortMapper, LeavesThePortToItsHolderAndTakesItOverLater) {
  std::optional<MapperPeer> holder(mapper_address());
  const Host host(with_mapper());
  const Listening listening(host);
  MapperPeer().say(mapper_request());
  EXPECT_EQ(holder->hear(), mapper_request());
  holder.reset();
  // A Linux caller likewise repeats its request for 10 s.
  Data answer;
  for (int requests = 0; requests < 100 && answer.empty(); ++requests) {
    MapperPeer caller;
    std::this_thread::sleep_for(std::chrono::milliseconds(100));
    caller.say(mapper_request());
    answer = caller.hear(100);
  }
  EXPECT_EQ(answer, mapper_accept());
}

TEST(PortMapper, IsNotUsedOnLoopbackOrWhenTurnedOff) {
  for (const auto& [value, address] : {std::pair{"", "127.0.0.1"}, {"off", "0.0.0.0"}}) {
    Host host(setting("NDVERBS_SOFT_PORT_MAPPER", value));
    const Listening listening(host, address_of(address));
    MapperPeer mapper(mapper_address());
    End end(host);
    const TcpSocket closed = TcpSocket::bound();
    end.begin_connect(address_of_port(closed));
    EXPECT_STATUS(end.step.wait(), spi::kConnectionRefused);
    EXPECT_EQ(mapper.hear(0), Data());
  }
}

}  // namespace
}  // namespace ndverbs::test
