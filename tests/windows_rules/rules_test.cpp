// A rule that did nothing would let every test under it pass.
#include "os/completion_port.hpp"
#include "os/udp_socket.hpp"
#include "os/windows/socket_options.hpp"
#include "support/child.hpp"
#include "under_rules.hpp"

namespace ndverbs::windows_rules {
namespace {

class Rules : public UnderRules {
 protected:
  static SocketError bind_as(os::TcpSocket& socket, const os::SocketAddress& address,
                             bool exclusive) {
    socket.open(AF_INET, SOCK_STREAM);
    socket.set_option(SOL_SOCKET, SO_EXCLUSIVEADDRUSE, exclusive ? 1 : 0);
    return socket.bind(address);
  }

  void await_hang_up() const {
    WSAPOLLFD state{ours_.handle(), 0, 0};
    ASSERT_EQ(WSAPoll(&state, 1, kTimeoutMs), 1);
  }

  os::Transfer receive() { return ours_.receive(room_); }

  std::array<std::byte, 8> room_{};
};

TEST_F(Rules, ExitResetsASocketThatWasNotClosed) {
  if (const auto port = test::child_argument()) {
    os::TcpSocket own;
    own.open_at(loopback_);
    own.start_connect(loopback_.with_port(std::stoi(*port)));
    test::becomes_readable(own.handle(), kTimeoutMs);
    own.receive(room_);
    std::_Exit(EXIT_SUCCESS);
  }
  const auto child = test::start_child(port());
  accept();
  ours_.send(room_);
  child->wait();
  await_hang_up();
  EXPECT_EQ(receive().error, SocketError::kReset);
}

TEST_F(Rules, CloseDiscardsNothing) {
  auto peer = test::TcpSocket::connected_to(port());
  accept();
  peer.write("last");
  peer.close();
  ASSERT_TRUE(test::becomes_readable(ours_.handle(), kTimeoutMs));
  EXPECT_EQ(receive().bytes, 4U);
}

TEST_F(Rules, ResetDiscardsWhatWasNotRead) {
  auto peer = test::TcpSocket::connected_to(port());
  accept();
  peer.write("last");
  ours_.send(room_);
  ASSERT_TRUE(test::becomes_readable(peer.handle(), kTimeoutMs));
  peer.close();  // With input unread, which resets the connection.
  await_hang_up();
  EXPECT_EQ(receive().error, SocketError::kReset);
}

TEST_F(Rules, SoDoesTheResetThatAnswersAWriteAfterThePeersClose) {
  auto peer = test::TcpSocket::connected_to(port());
  accept();
  peer.write("last");
  peer.close();
  ASSERT_TRUE(test::becomes_readable(ours_.handle(), kTimeoutMs));
  while (ours_.send(room_).error == SocketError::kNone) SwitchToThread();
  EXPECT_EQ(receive().error, SocketError::kReset);
}

TEST_F(Rules, AShortWaitLastsATick) {
  const auto expect_a_tick = [](auto wait) {
    const os::Deadline start = os::Clock::now();
    wait();
    EXPECT_GE(os::Clock::now() - start, 15ms);
  };
  ULONG word = 0;
  ULONG_PTR key = 0;
  OVERLAPPED* request = nullptr;
  const os::FileHandle port(CreateIoCompletionPort(INVALID_HANDLE_VALUE, nullptr, 0, 0));
  HANDLE never = GetCurrentProcess();
  OVERLAPPED_ENTRY packet{};
  ULONG count = 0;
  expect_a_tick([&] { WaitOnAddress(&word, &count, sizeof count, 1); });
  expect_a_tick([&] { GetQueuedCompletionStatusEx(port.get(), &packet, 1, &count, 1, FALSE); });
  expect_a_tick([&] { WaitForSingleObject(never, 1); });
  expect_a_tick([&] { WaitForMultipleObjects(1, &never, FALSE, 1); });
  expect_a_tick([&] { GetQueuedCompletionStatus(port.get(), &count, &key, &request, 1); });
  expect_a_tick([] { Sleep(1); });
  EXPECT_EQ(CreateWaitableTimerExW(nullptr, nullptr, 0, TIMER_ALL_ACCESS), nullptr);
}

TEST_F(Rules, ASecondBindFollowsMicrosoftsTable) {
  using enum SocketError;
  // Rows are the first bind and columns the second, each in this order.
  const std::pair<os::SocketAddress, bool> kinds[] = {
      {wildcard_, false}, {loopback_, false}, {wildcard_, true}, {loopback_, true}};
  constexpr SocketError kTable[4][4] = {{kAddressInUse, kNone, kAddressInUse, kNone},
                                        {kNone, kAddressInUse, kAddressInUse, kAddressInUse},
                                        {kAddressInUse, kForbidden, kAddressInUse, kForbidden},
                                        {kNone, kAddressInUse, kAddressInUse, kAddressInUse}};
  for (std::size_t row = 0; row < 4; ++row) {
    for (std::size_t column = 0; column < 4; ++column) {
      os::TcpSocket first;
      os::TcpSocket second;
      ASSERT_EQ(bind_as(first, kinds[row].first, kinds[row].second), kNone);
      const auto address = kinds[column].first.with_port(first.local_address().port());
      EXPECT_EQ(bind_as(second, address, kinds[column].second), kTable[row][column])
          << "row " << row << ", column " << column;
    }
  }
}

TEST_F(Rules, AnExclusiveListenersConnectionKeepsOutTheNext) {
  ASSERT_EQ(bind_as(listener_, wildcard_, true), SocketError::kNone);
  ASSERT_EQ(listener_.listen(), SocketError::kNone);
  const os::SocketAddress address = listener_.local_address();
  const auto peer = test::TcpSocket::connected_to(port());
  accept();
  EXPECT_EQ(bind_as(listener_, address, true), SocketError::kAddressInUse);
}

TEST_F(Rules, AReservedPortIsForbidden) {
  EXPECT_EQ(ours_.open_at(loopback_.with_port(kReservedPort)), SocketError::kForbidden);
}

TEST_F(Rules, ARefusalTakesTwoSeconds) {
  const auto connect_plainly = [](os::TcpSocket& socket, const os::SocketAddress& to) {
    EXPECT_EQ(connect(socket.handle(), to.get(), static_cast<int>(to.size())), SOCKET_ERROR);
  };
  EXPECT_GE(time_to_be_refused(connect_plainly), 1990ms);
}

TEST_F(Rules, ADatagramToAClosedPortIsRefused) {
  os::UdpSocket socket;
  ASSERT_EQ(socket.open_at(loopback_), SocketError::kNone);
  const os::SocketAddress closed = loopback_.with_port(9);
  ASSERT_EQ(sendto(socket.handle(), "x", 1, 0, closed.get(), static_cast<int>(closed.size())), 1);
  ASSERT_TRUE(test::becomes_readable(socket.handle(), kTimeoutMs));

  std::vector<std::byte> storage(os::UdpSocket::kReceiveSlotBytes);
  os::ReceivedBurst arrivals[1];
  EXPECT_TRUE(socket.receive(storage.data(), arrivals).empty());
  const auto refusal = socket.take_icmp_error(false);
  ASSERT_TRUE(refusal);
  const auto& [destination, error] = *refusal;
  EXPECT_EQ(destination, closed);
  EXPECT_EQ(error, SocketError::kRefused);
}

TEST_F(Rules, DatagramsOfOneSenderArriveInOneReceive) {
  os::UdpSocket socket;
  ASSERT_EQ(socket.open_at(loopback_), SocketError::kNone);
  const os::SocketAddress self = socket.local_address();
  const std::string bytes = std::string(100, 'a') + std::string(100, 'b') + std::string(70, 'c');
  for (std::size_t offset = 0; offset < bytes.size(); offset += 100) {
    const std::string datagram = bytes.substr(offset, 100);
    ASSERT_GT(sendto(socket.handle(), datagram.data(), static_cast<int>(datagram.size()), 0,
                     self.get(), static_cast<int>(self.size())),
              0);
  }
  ASSERT_TRUE(test::becomes_readable(socket.handle(), kTimeoutMs));

  std::vector<std::byte> storage(os::UdpSocket::kReceiveSlotBytes);
  os::ReceivedBurst arrivals[1];
  ASSERT_EQ(socket.receive(storage.data(), arrivals).size(), 1U);
  EXPECT_EQ(arrivals[0].segment, 100U);
  EXPECT_TRUE(std::ranges::equal(arrivals[0].bytes, std::as_bytes(std::span(bytes))));
}

TEST_F(Rules, TheUsualBacklogIsSmall) {
  ASSERT_EQ(ours_.open_at(loopback_), SocketError::kNone);
  ASSERT_EQ(listen(ours_.handle(), SOMAXCONN), 0);
  EXPECT_FALSE(admits_a_crowd(ours_, 100));
}

TEST_F(Rules, TcpsLimitsCanBeSet) {
  EXPECT_EQ(listener_.option(IPPROTO_TCP, os::kTcpKeepCount), 10);
  EXPECT_EQ(listener_.set_option(IPPROTO_TCP, os::kTcpMaxRetransmitTime, 7), SocketError::kNone);
  EXPECT_EQ(listener_.option(IPPROTO_TCP, os::kTcpMaxRetransmitTime), 7);
}

}  // namespace
}  // namespace ndverbs::windows_rules
