// The fixture of the tests in this folder, which put their own program under the rules.
#pragma once

#include <gtest/gtest.h>

#include <algorithm>
#include <array>
#include <vector>

#include "os/futex.hpp"
#include "os/socket.hpp"
#include "rules.hpp"
#include "support/tcp.hpp"

namespace ndverbs::windows_rules {

using namespace std::chrono_literals;
using os::SocketError;

inline constexpr int kTimeoutMs = 10'000;
// More connections than Windows keeps in a backlog by default.
inline constexpr int kCrowd = 250;

class UnderRules : public testing::Test {
 protected:
  static void SetUpTestSuite() {
    static const bool applied = Rule::apply_all(GetModuleHandleW(nullptr));
    ASSERT_TRUE(applied);
  }

  void SetUp() override {
    std::string error;
    loopback_ = os::resolve({.node = "127.0.0.1", .numeric = true}, error).at(0);
    ASSERT_EQ(listener_.open_at(loopback_), SocketError::kNone);
    ASSERT_EQ(listener_.listen(), SocketError::kNone);
  }

  std::string port() const { return std::to_string(listener_.local_address().port()); }

  void accept() {
    os::SocketAddress peer;
    ASSERT_TRUE(test::becomes_readable(listener_.handle(), kTimeoutMs));
    ASSERT_EQ(listener_.accept(ours_, peer), SocketError::kNone);
  }

  // False if the socket is still connecting after that time.
  static bool finishes_connecting(const os::Socket& socket, int milliseconds) {
    fd_set connected{1, {socket.handle()}};
    fd_set failed = connected;
    timeval timeout{milliseconds / 1000, milliseconds % 1000 * 1000};
    return select(0, nullptr, &connected, &failed, &timeout) > 0;
  }

  // Whether the last of a crowd gets through to a listener that accepts nobody.
  bool admits_a_crowd(const os::TcpSocket& listener, int milliseconds) const {
    std::vector<os::TcpSocket> callers(kCrowd);
    for (os::TcpSocket& caller : callers) {
      EXPECT_EQ(caller.open_at(loopback_), SocketError::kNone);
      EXPECT_EQ(caller.start_connect(listener.local_address()), SocketError::kNone);
    }
    return finishes_connecting(callers.back(), milliseconds);
  }

  // `start_connect` is given a socket, and an address that refuses connections.
  template <class Connect>
  os::Clock::duration time_to_be_refused(Connect start_connect) const {
    const auto closed = test::TcpSocket::bound();
    os::TcpSocket caller;
    EXPECT_EQ(caller.open_at(loopback_), SocketError::kNone);
    const os::Deadline start = os::Clock::now();
    start_connect(caller, loopback_.with_port(std::stoi(closed.port())));
    EXPECT_TRUE(finishes_connecting(caller, kTimeoutMs));
    EXPECT_EQ(caller.connect_result(), SocketError::kRefused);
    return os::Clock::now() - start;
  }

  const os::SocketAddress wildcard_ = os::SocketAddress::wildcard(AF_INET);
  os::SocketAddress loopback_;
  os::TcpSocket listener_;
  os::TcpSocket ours_;
};

}  // namespace ndverbs::windows_rules
