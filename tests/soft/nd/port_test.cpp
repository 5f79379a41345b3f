// Microsoft's test programs that use a completion port or many threads.
#include <array>
#include <set>
#include <thread>

#include "soft/nd/client.hpp"

namespace ndverbs::test {
namespace {

// Declared in this order so that the port outlives every request.
struct PortHost {
  PortHost() { port.attach(host.file.get()); }

  os::CompletionPort port;
  Host host;
};

template <class Work>
void in_threads(Work work) {
  std::array<std::thread, 4> threads;
  for (std::size_t i = 0; i < threads.size(); ++i) threads[i] = std::thread(work, i);
  for (std::thread& thread : threads) thread.join();
}

TEST(Microsoft, ndcq_CancelledNotificationsReachThePortInOrder) {
  PortHost rig;
  const auto first = rig.host.completion_queue(1);
  const auto second = rig.host.completion_queue(1);
  OVERLAPPED requests[3]{};
  Request off_the_port;
  EXPECT_STATUS(first->Notify(spi::kNotifyAny, &requests[0]), spi::kPending);
  EXPECT_STATUS(first->Notify(spi::kNotifyAny, off_the_port.get()), spi::kPending);
  EXPECT_STATUS(second->Notify(spi::kNotifyAny, &requests[2]), spi::kPending);
  EXPECT_STATUS(first->Notify(spi::kNotifyAny, &requests[1]), spi::kPending);
  EXPECT_OK(first->CancelOverlappedRequests());
  EXPECT_OK(second->CancelOverlappedRequests());
  for (OVERLAPPED& request : requests) {
    EXPECT_EQ(rig.port.wait(), &request);
    EXPECT_STATUS(first->GetOverlappedResult(&request, 0), spi::kCanceled);
  }
  EXPECT_STATUS(first->GetOverlappedResult(off_the_port.get(), 1), spi::kCanceled);
  EXPECT_EQ(rig.port.wait(os::Clock::now()), nullptr);
}

// With two adapters MS-MPI forgets that it found an entry, and sleeps until the port has a packet.
TEST(Notify, ReachesThePortEvenWhenAnEntryIsWaiting) {
  PortHost rig;
  const End end(rig.host);
  end.receive(1, 8);
  EXPECT_OK(end.queues->Flush());
  OVERLAPPED request{};
  ASSERT_EQ(end.results->Notify(spi::kNotifyAny, &request), spi::kPending);
  EXPECT_EQ(rig.port.wait(), &request);
  EXPECT_OK(end.results->GetOverlappedResult(&request, 0));
}

TEST(Microsoft, ndmpic_CrossingConnectsAreSettledByRejectOnOnePort) {
  PortHost rig;
  const Listening low(rig.host);
  const Listening high(rig.host);
  End from_low(rig.host);
  End from_high(rig.host);
  End at_low(rig.host);
  End at_high(rig.host);
  from_low.begin_connect(high.address);
  from_high.begin_connect(low.address);

  OVERLAPPED arrivals[2]{};
  EXPECT_STATUS(low.listener->GetConnectionRequest(at_low.connector.get(), &arrivals[0]),
                spi::kPending);
  EXPECT_STATUS(high.listener->GetConnectionRequest(at_high.connector.get(), &arrivals[1]),
                spi::kPending);
  EXPECT_EQ((std::set{rig.port.wait(), rig.port.wait()}), (std::set{&arrivals[0], &arrivals[1]}));
  EXPECT_OK(at_high.connector->Reject("x", 1));
  at_low.begin_accept();
  EXPECT_STATUS(from_low.step.wait(), spi::kConnectionRefused);
  EXPECT_OK(from_high.step.wait());
  from_high.begin_complete();
  EXPECT_OK(from_high.step.wait());
  EXPECT_OK(at_low.step.wait());
}

TEST(Microsoft, ndmrlat_ndmrrate_RegistrationsFromManyThreadsFinishInlineWithDistinctKeys) {
  PortHost rig;
  constexpr std::size_t kEach = 200;
  std::vector<spi::Ref<spi::IND2MemoryRegion>> regions(4 * kEach);
  in_threads([&](std::size_t thread) {
    Request request;
    for (auto& region : std::span(regions).subspan(thread * kEach, kEach)) {
      region = rig.host.region();
      EXPECT_OK(region->Register(&region, 1, kAllRights, request.get()));
      EXPECT_OK(region->Deregister(request.get()));
      EXPECT_OK(region->Register(&region, 1, kAllRights, request.get()));
    }
  });
  std::set<UINT32> keys;
  for (const auto& region : regions) keys.insert(region->GetLocalToken());
  EXPECT_EQ(keys.size(), regions.size());
  EXPECT_EQ(rig.port.wait(os::Clock::now()), nullptr);
}

TEST(Port, GetsEvenAnImmediateSuccessIfTheRequestHasNoEvent) {
  PortHost rig;
  End active(rig.host);
  End passive(rig.host);
  connect(active, passive);
  const auto region = rig.host.region();
  OVERLAPPED request{};
  const auto expect_packet = [&](HRESULT returned) {
    ASSERT_EQ(returned, spi::kPending);
    EXPECT_EQ(rig.port.wait(), &request);
    EXPECT_OK(region->GetOverlappedResult(&request, 0));
  };
  expect_packet(region->Register(&rig, 1, kAllRights, &request));
  expect_packet(region->Deregister(&request));
  expect_packet(active.connector->Disconnect(&request));
  expect_packet(active.connector->NotifyDisconnect(&request));
  EXPECT_STATUS(region->Deregister(&request), spi::kInvalidDeviceState);
  EXPECT_EQ(rig.port.wait(os::Clock::now()), nullptr);
}

TEST(Microsoft, ndconn_ManyThreadsConnectExchangeAndDisconnect) {
  Host client;
  Host server;
  in_threads([&](std::size_t /*thread*/) {
    const Listening listening(server);
    for (int round = 0; round < 10; ++round) {
      End active(client);
      End passive(server);
      connect(active, passive, listening);
      EXPECT_OK(passive.queues->Receive(tag(1), nullptr, 0));
      EXPECT_OK(active.queues->Send(tag(2), nullptr, 0, 0));
      EXPECT_EQ(active.await(1), (Dones{{2}}));
      EXPECT_OK(active.connector->Disconnect(nullptr));
      EXPECT_EQ(passive.await(1), (Dones{{1}}));
      EXPECT_OK(passive.disconnected.wait());
    }
  });
  EXPECT_EQ(server.counter("receives"), 40U);
}

}  // namespace
}  // namespace ndverbs::test
