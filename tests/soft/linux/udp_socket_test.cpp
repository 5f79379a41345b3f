// How a UDP socket that nobody watches learns that a peer's port is closed.
#include "os/udp_socket.hpp"

#include <poll.h>

#include "soft/nd/client.hpp"

// The linker sends this program's calls of sendmmsg to test_sendmmsg.
int system_sendmmsg(int fd, mmsghdr* messages, unsigned count, int flags) asm("__real_sendmmsg");
// NOLINTNEXTLINE(misc-use-internal-linkage): called from elsewhere.
int test_sendmmsg(int fd, mmsghdr* messages, unsigned count, int flags) asm("__wrap_sendmmsg");

namespace ndverbs::test {
namespace {

thread_local bool report_interrupts_next_send = false;

void await_report(int fd) {
  pollfd report{fd, 0, 0};
  ASSERT_EQ(poll(&report, 1, 20'000), 1);
}

class UdpSocket : public testing::Test {
 protected:
  void SetUp() override {
    ASSERT_EQ(ours_.open_at(address_of("127.0.0.1")), os::SocketError::kNone);
    ASSERT_EQ(peer_.open_at(address_of("127.0.0.2")), os::SocketError::kNone);
    gone_ = peer_.local_address();
  }

  os::UdpSocket ours_;
  os::UdpSocket peer_;
  os::SocketAddress gone_;
  Data bytes_ = Data(os::UdpSocket::kReceiveSlotBytes);
  os::Burst word_{std::span(bytes_).first(4), 4};
};

TEST_F(UdpSocket, GivesWhatAPeerSentAndThenThatItsPortIsClosed) {
  peer_.send(ours_.local_address(), {&word_, 1});
  peer_.close();
  ours_.send(gone_, {&word_, 1});
  await_report(ours_.handle());

  os::ReceivedBurst burst;
  EXPECT_EQ(ours_.receive(bytes_.data(), {&burst, 1}).size(), 1U);
  EXPECT_TRUE(ours_.take_icmp_error(false).value().host == gone_);
}

TEST_F(UdpSocket, GivesAReportThatCameInTheMiddleOfASend) {
  peer_.close();
  report_interrupts_next_send = true;
  EXPECT_EQ(ours_.send(gone_, std::array{word_, word_}), os::SocketError::kNone);
  EXPECT_TRUE(ours_.take_icmp_error(false).value().host == gone_);
}

}  // namespace
}  // namespace ndverbs::test

// When a report comes between two datagrams, Linux stops there and forgets the error.
int test_sendmmsg(int fd, mmsghdr* messages, unsigned count, int flags) {
  if (!std::exchange(ndverbs::test::report_interrupts_next_send, false)) {
    return system_sendmmsg(fd, messages, count, flags);
  }
  const int sent = system_sendmmsg(fd, messages, 1, flags);
  ndverbs::test::await_report(fd);
  EXPECT_EQ(system_sendmmsg(fd, messages + 1, 1, flags), -1);
  return sent;
}
