// A rule that did nothing would let every test under it pass.
#include "rules.hpp"

#include <gtest/gtest.h>

#include <array>

#include "os/socket.hpp"
#include "support/child.hpp"
#include "support/tcp.hpp"

namespace ndverbs::windows_rules {
namespace {

using os::SocketError;

constexpr int kPatienceMs = 10'000;

class Rules : public testing::Test {
 protected:
  static void SetUpTestSuite() { ASSERT_TRUE(Rule::apply_all(GetModuleHandleW(nullptr))); }

  void SetUp() override {
    std::string error;
    loopback_ = os::resolve({.node = "127.0.0.1", .numeric = true}, error).at(0);
    ASSERT_EQ(listener_.open_at(loopback_), SocketError::kNone);
    ASSERT_EQ(listener_.listen(), SocketError::kNone);
  }

  std::string port() const { return std::to_string(listener_.local_address().port()); }

  void accept() {
    os::SocketAddress peer;
    ASSERT_TRUE(test::becomes_readable(listener_.handle(), kPatienceMs));
    ASSERT_EQ(listener_.accept(ours_, peer), SocketError::kNone);
  }

  void await_hang_up() const {
    WSAPOLLFD state{ours_.handle(), 0, 0};
    ASSERT_EQ(WSAPoll(&state, 1, kPatienceMs), 1);
  }

  os::Transfer receive() { return ours_.receive(room_); }

  os::SocketAddress loopback_;
  os::TcpSocket listener_;
  os::TcpSocket ours_;
  std::array<std::byte, 8> room_{};
};

TEST_F(Rules, ExitResetsASocketThatWasNotClosed) {
  if (const auto port = test::child_argument()) {
    os::TcpSocket own;
    own.open_at(loopback_);
    own.dial(loopback_.with_port(std::stoi(*port)));
    test::becomes_readable(own.handle(), kPatienceMs);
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
  ASSERT_TRUE(test::becomes_readable(ours_.handle(), kPatienceMs));
  EXPECT_EQ(receive().bytes, 4U);
}

TEST_F(Rules, ResetDiscardsWhatWasNotRead) {
  auto peer = test::TcpSocket::connected_to(port());
  accept();
  peer.write("last");
  ours_.send(room_);
  ASSERT_TRUE(test::becomes_readable(peer.handle(), kPatienceMs));
  peer.close();  // With input unread, which resets the connection.
  await_hang_up();
  EXPECT_EQ(receive().error, SocketError::kReset);
}

TEST_F(Rules, SoDoesTheResetThatAnswersAWriteAfterThePeersClose) {
  auto peer = test::TcpSocket::connected_to(port());
  accept();
  peer.write("last");
  peer.close();
  ASSERT_TRUE(test::becomes_readable(ours_.handle(), kPatienceMs));
  while (ours_.send(room_).error == SocketError::kNone) SwitchToThread();
  EXPECT_EQ(receive().error, SocketError::kReset);
}

}  // namespace
}  // namespace ndverbs::windows_rules
