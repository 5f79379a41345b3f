// What our sockets do about Windows' rules.
#include "os/poller.hpp"

#include <winternl.h>

#include <map>

#include "os/windows/socket_options.hpp"
#include "soft/network_stack.hpp"
#include "support/log.hpp"
#include "under_rules.hpp"

namespace ndverbs::windows_rules {
namespace {

// An iWARP listener of the software adapter.
class SoftListener final : private soft::AcceptorEvents {
 public:
  SoftListener() = default;
  ~SoftListener() {
    const os::Guard guard(stack_.reactor().mutex());
    acceptor_.reset();
  }

  HRESULT listen_at(const os::SocketAddress& address) {
    const os::Guard guard(stack_.reactor().mutex());
    acceptor_ = stack_.transport().create_acceptor(*this);
    const HRESULT status = acceptor_->bind(address);
    return status == spi::kSuccess ? acceptor_->listen() : status;
  }
  std::uint16_t port() const { return acceptor_->address().port(); }

 private:
  void on_request(soft::ConnectionHandle /*connection*/,
                  soft::ConnParams /*peers*/) noexcept override {}

  soft::NetworkStack stack_{spi::Transport::kIwarp};
  std::unique_ptr<soft::Acceptor> acceptor_;
};

using Sockets = UnderRules;

TEST_F(Sockets, TheWildcardAndOneAddressDoNotShareAPort) {
  for (const auto& [early, late] : {std::pair(wildcard_, loopback_), {loopback_, wildcard_}}) {
    SoftListener first;
    ASSERT_EQ(first.listen_at(early), spi::kSuccess);
    EXPECT_EQ(SoftListener().listen_at(late.with_port(first.port())), spi::kSharingViolation);
  }
}

TEST_F(Sockets, AListenerCanStartAgainWhileItsConnectionsLast) {
  ASSERT_EQ(listener_.open_listener_at(wildcard_), SocketError::kNone);
  ASSERT_EQ(listener_.listen(), SocketError::kNone);
  const os::SocketAddress address = listener_.local_address();
  const auto peer = test::TcpSocket::connected_to(port());
  accept();
  listener_.close();
  EXPECT_EQ(SoftListener().listen_at(address), spi::kSuccess);
}

TEST_F(Sockets, AReservedPortIsInUseAndTheLogSaysHowToListThem) {
  const test::Log log([&] {
    EXPECT_EQ(SoftListener().listen_at(loopback_.with_port(kReservedPort)), spi::kSharingViolation);
  });
  EXPECT_TRUE(log.has_line({"127.0.0.1:5357", "excludedportrange"}));
}

TEST_F(Sockets, ALocalRefusalIsNotRetried) {
  EXPECT_LT(time_to_be_refused([](os::TcpSocket& socket, const os::SocketAddress& to) {
              socket.start_connect(to);
            }),
            1900ms);
}

TEST_F(Sockets, AListenerKeepsACrowdWaiting) { EXPECT_TRUE(admits_a_crowd(listener_, kTimeoutMs)); }

TEST_F(Sockets, ProbesAndRetransmissionsLastAsLongAsTheTimeout) {
  const auto peer = test::TcpSocket::connected_to(port());
  accept();
  ours_.tune(59'500ms);
  EXPECT_EQ(ours_.option(IPPROTO_TCP, os::kTcpKeepCount), 5);
  EXPECT_EQ(ours_.option(IPPROTO_TCP, os::kTcpMaxRetransmitTime), 60);
}

decltype(&NtDeviceIoControlFile) next_device_control = nullptr;
std::map<HANDLE, int>* requests_by_handle = nullptr;

NTSTATUS NTAPI count_request(HANDLE file, HANDLE event, PIO_APC_ROUTINE routine, void* context,
                             IO_STATUS_BLOCK* result, ULONG code, void* in, ULONG in_size,
                             void* out, ULONG out_size) {
  if (requests_by_handle != nullptr) ++(*requests_by_handle)[file];
  return next_device_control(file, event, routine, context, result, code, in, in_size, out,
                             out_size);
}

struct WatchedListener final : os::Poller::Watcher {
  void on_ready(os::SocketEvents /*events*/) noexcept override { watch.reset(); }

  os::TcpSocket socket;
  os::Poller::Watch watch;
};

TEST_F(Sockets, FewShareAnAfdHandleAndTheHandlesAreUsedAgain) {
  static const bool counting = os::redirect_import(
      GetModuleHandleW(nullptr), "NtDeviceIoControlFile", count_request, next_device_control);
  ASSERT_TRUE(counting);
  os::Mutex mutex;
  os::Lock lock(mutex);
  os::Poller poller;
  std::map<HANDLE, int> requests;
  requests_by_handle = &requests;
  for (int round = 1; round <= 2; ++round) {
    std::vector<WatchedListener> listeners(3 * 32);
    for (WatchedListener& each : listeners) {
      each.socket.open_at(loopback_);
      each.socket.listen();
      each.watch = poller.watch(each.socket.handle(), each);
      EXPECT_TRUE(os::Poller::set_interest(*each.watch, os::kReadable));
    }
    EXPECT_EQ(requests.size(), 3U);
    for (const auto& [handle, count] : requests) EXPECT_EQ(count, round * 32);

    // Every handle must lead to the one port.
    for (WatchedListener* called : {&listeners.front(), &listeners.back()}) {
      ours_.open_at(loopback_);
      ours_.start_connect(called->socket.local_address());
      while (called->watch) poller.wait(lock, os::kNever);
    }
    listeners.clear();
    poller.finish_forgetting(lock);
  }
  requests_by_handle = nullptr;
}

}  // namespace
}  // namespace ndverbs::windows_rules
