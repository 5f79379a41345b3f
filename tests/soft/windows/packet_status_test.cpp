// libfabric's verbs provider decides by the status of a completion port's packet alone.
#include "soft/nd/client.hpp"

namespace ndverbs::test {
namespace {

class PacketStatus : public testing::Test {
 protected:
  DWORD error_of_next_packet() {
    DWORD bytes = 0;
    ULONG_PTR key = 0;
    OVERLAPPED* finished = nullptr;
    const BOOL succeeded = GetQueuedCompletionStatus(port_.get(), &bytes, &key, &finished, 10'000);
    const DWORD error = succeeded != 0 ? ERROR_SUCCESS : GetLastError();
    EXPECT_EQ(finished, &request_);
    return error;
  }

  // A failure must leave nothing behind that changes the next packet.
  void expect_a_success_to_follow() {
    const auto region = host_.region();
    ASSERT_EQ(region->Register(&host_, 1, kAllRights, &request_), spi::kPending);
    EXPECT_EQ(error_of_next_packet(), DWORD{ERROR_SUCCESS});
  }

  OVERLAPPED request_{};
  Host host_;
  os::FileHandle port_{CreateIoCompletionPort(host_.file.get(), nullptr, 0, 0)};
};

TEST_F(PacketStatus, OfACancelledRequestIsACancellation) {
  const auto results = host_.completion_queue(1);
  ASSERT_EQ(results->Notify(spi::kNotifyAny, &request_), spi::kPending);
  EXPECT_OK(results->CancelOverlappedRequests());
  EXPECT_EQ(error_of_next_packet(), DWORD{ERROR_OPERATION_ABORTED});
  expect_a_success_to_follow();
}

TEST_F(PacketStatus, OfARefusedConnectIsAnotherFailure) {
  const os::SocketAddress closed = Listening(host_).address;
  const os::SocketAddress local = closed.with_port(0);
  const End end(host_);
  require(end.connector->Bind(local.get(), local.size()));
  ASSERT_EQ(end.connector->Connect(end.queues.get(), closed.get(), closed.size(), 1, 1, nullptr, 0,
                                   &request_),
            spi::kPending);
  EXPECT_EQ(error_of_next_packet(), DWORD{ERROR_MORE_DATA});
  EXPECT_STATUS(end.connector->GetOverlappedResult(&request_, 0), spi::kConnectionRefused);
  expect_a_success_to_follow();
}

}  // namespace
}  // namespace ndverbs::test
