// What the test programs in Microsoft's NetworkDirect repository expect. Each case begins with the
// name of its program. docs/softnd.md lists those that are elsewhere.
#include "soft/nd/client.hpp"

namespace ndverbs::test {
namespace {

spi::AdapterInfo info_of(const Host& host) {
  spi::AdapterInfo info{.info_version = spi::kVersion2};
  ULONG size = sizeof info;
  require(host.adapter->Query(&info, &size));
  return info;
}

// The passive end has bound a window to the middle of a region.
struct Windowed : ConnectedPair {
  static constexpr std::size_t kStart = 16;
  static constexpr std::size_t kSize = 1000;

  explicit Windowed(ULONG flags) {
    require(passive.queues->Bind(tag(1), memory.region.get(), window.get(), &memory.bytes[kStart],
                                 kSize, flags));
    EXPECT_EQ(passive.await(1), (Dones{{1}}));
    passive.receive(2, 0);
  }

  void read(std::size_t size) {
    require(active.read(3, own.sge(0, size), memory.address(kStart), window->GetRemoteToken()));
  }

  void write(std::size_t size) {
    require(active.write(4, own.sge(0, size), memory.address(kStart), window->GetRemoteToken()));
  }

  void expect_denied_read(std::size_t size) {
    read(size);
    EXPECT_EQ(active.await(1), (Dones{{3, spi::kAccessViolation}}));
    EXPECT_EQ(passive.await(1), (Dones{{2, spi::kCanceled}}));
  }

  // On iWARP the Write itself has completed before the peer sees it.
  void expect_denied_write(std::size_t size) {
    write(size);
    EXPECT_EQ(passive.await(1), (Dones{{2, spi::kCanceled}}));
    EXPECT_OK(active.disconnected.wait());
    EXPECT_EQ(active.drain(), (Dones{{4}}));
    EXPECT_EQ(memory.bytes, Data(memory.bytes.size()));
  }

  Memory& memory = passive_host.memory(Data(2 * kSize), spi::kMrLocalWrite);
  Memory& own = active_host.memory(pattern(2 * kSize));
  spi::Ref<spi::IND2MemoryWindow> window = passive_host.window();
};

constexpr ULONG kReadAndWrite = spi::kOpAllowRead | spi::kOpAllowWrite;

TEST(Microsoft, ndmw_ndrping_AWindowIsReadAndWrittenAndBoundAgain) {
  Windowed rig(kReadAndWrite);
  rig.write(Windowed::kSize);
  rig.read(Windowed::kSize);
  EXPECT_EQ(rig.active.await(2), (Dones{{4}, {3}}));
  EXPECT_EQ(rig.memory.bytes, Data(Windowed::kStart) + pattern(Windowed::kSize) + Data(984));

  const UINT32 old_token = rig.window->GetRemoteToken();
  const auto bind = [&rig](std::size_t size) {
    return rig.passive.queues->Bind(tag(5), rig.memory.region.get(), rig.window.get(),
                                    rig.memory.bytes.data(), size, kReadAndWrite);
  };
  EXPECT_STATUS(bind(1), spi::kInvalidDeviceRequest);
  EXPECT_OK(rig.passive.queues->Invalidate(nullptr, rig.window.get(), spi::kOpSilentSuccess));
  EXPECT_STATUS(bind(rig.memory.bytes.size() + 1), spi::kAccessViolation);
  EXPECT_OK(bind(1));
  EXPECT_NE(rig.window->GetRemoteToken(), old_token);
  EXPECT_EQ(rig.passive.await(1), (Dones{{5}}));
}

TEST(Microsoft, invalidreadwrite_AnInvalidatedWindowIsDenied) {
  for (const auto attempt : {&Windowed::expect_denied_read, &Windowed::expect_denied_write}) {
    Windowed rig(kReadAndWrite);
    EXPECT_OK(rig.passive.queues->Invalidate(tag(5), rig.window.get(), 0));
    EXPECT_EQ(rig.passive.await(1), (Dones{{5}}));
    (rig.*attempt)(1);
  }
}

TEST(Microsoft, overreadwrite_OneBytePastAWindowIsDenied) {
  Windowed(kReadAndWrite).expect_denied_read(Windowed::kSize + 1);
  Windowed(kReadAndWrite).expect_denied_write(Windowed::kSize + 1);
}

TEST(Microsoft, writeviolation_AWindowGrantsOnlyItsOwnRights) {
  Windowed(spi::kOpAllowRead).expect_denied_write(1);
  Windowed(spi::kOpAllowWrite).expect_denied_read(1);
}

TEST(Microsoft, mrderegister_ABoundWindowKeepsItsRegionBusy) {
  Windowed rig(0);
  EXPECT_STATUS(rig.memory.region->Deregister(nullptr), spi::kDeviceBusy);
  EXPECT_OK(rig.passive.queues->Invalidate(tag(5), rig.window.get(), 0));
  EXPECT_OK(rig.memory.region->Deregister(nullptr));
  EXPECT_OK(rig.passive.queues->Invalidate(tag(6), rig.window.get(), 0));
  EXPECT_EQ(rig.passive.await(2), (Dones{{5}, {6, spi::kInvalidDeviceRequest}}));
}

TEST(Microsoft, mrinvalidbuffer_NullAndEmptyBuffersAreRefused) {
  const Host host;
  Request request;
  EXPECT_STATUS(host.region()->Register(nullptr, 1, 0, request.get()), spi::kInvalidParameter);
  EXPECT_STATUS(host.region()->Register(&host, 0, 0, request.get()), spi::kInvalidBufferSize);
}

TEST(Microsoft, largeqpdepth_qpmaxall_EveryMaximumFitsAtOnceAndNoMore) {
  const Host host;
  const spi::AdapterInfo info = info_of(host);
  const auto results = host.completion_queue(info.max_completion_queue_depth);
  for (const ULONG excess : {0, 1}) {
    void* object = nullptr;
    EXPECT_STATUS(
        host.adapter->CreateQueuePair(spi::IND2QueuePair::kIid, results.get(), results.get(),
                                      nullptr, info.max_receive_queue_depth + excess,
                                      info.max_initiator_queue_depth, info.max_receive_sge,
                                      info.max_initiator_sge, info.max_inline_data_size, &object),
        excess == 0 ? spi::kSuccess : spi::kInvalidParameter5);
    const spi::Ref<spi::IND2QueuePair> made(static_cast<spi::IND2QueuePair*>(object));
  }
}

TEST(Microsoft, largeprivatedata_TooMuchIsRefusedAndTheConnectorStillServes) {
  Pair pair;
  const spi::AdapterInfo info = info_of(pair.active_host);
  const Listening listening(pair.passive_host);
  pair.active.begin_connect(listening.address, pattern(info.max_caller_data + 1));
  EXPECT_STATUS(pair.active.step.wait(), spi::kInvalidBufferSize);
  pair.active.begin_connect(listening.address, pattern(info.max_caller_data));
  pair.passive.take_request(listening);

  ULONG size = 0;
  EXPECT_STATUS(pair.passive.connector->GetPrivateData(nullptr, &size), spi::kBufferOverflow);
  EXPECT_EQ(size, info.max_caller_data);
  Data start(size = 3);
  EXPECT_STATUS(pair.passive.connector->GetPrivateData(start.data(), &size), spi::kBufferOverflow);
  EXPECT_EQ(start, pattern(3));

  pair.passive.begin_accept(pattern(info.max_callee_data + 1));
  EXPECT_STATUS(pair.passive.step.wait(), spi::kInvalidBufferSize);
  pair.passive.begin_accept(pattern(info.max_callee_data));
  EXPECT_OK(pair.active.step.wait());
  EXPECT_EQ(pair.active.private_data(), pattern(info.max_callee_data));
}

TEST(Microsoft, connectlistenerclosing_AReleasedListenerRefuses) {
  Pair pair;
  const Listening other(pair.passive_host);
  const os::SocketAddress gone = Listening(pair.passive_host).address;
  pair.active.begin_connect(gone);
  EXPECT_STATUS(pair.active.step.wait(), spi::kConnectionRefused);
}

TEST(Microsoft, connrejectclose_dualconnection_TheActiveSideMayBackOut) {
  for (const bool by_rejecting : {true, false}) {
    Pair pair;
    const Listening listening(pair.passive_host);
    pair.active.begin_connect(listening.address);
    pair.passive.take_request(listening);
    pair.passive.begin_accept();
    EXPECT_OK(pair.active.step.wait());

    EXPECT_STATUS(pair.active.connector->Bind(listening.address.get(), listening.address.size()),
                  spi::kAddressAlreadyAssociated);
    pair.active.begin_connect(listening.address);
    EXPECT_STATUS(pair.active.step.wait(), spi::kConnectionActive);
    if (by_rejecting) {
      EXPECT_OK(pair.active.connector->Reject(nullptr, 0));
    } else {
      pair.active.connector.reset();
    }
    EXPECT_STATUS(pair.passive.step.wait(), spi::kConnectionRefused);
  }
}

TEST(Microsoft, duallisten_AListenerBindsAndListensOnce) {
  const Host host;
  const Listening first(host);
  EXPECT_STATUS(first.listener->Bind(first.address.get(), first.address.size()),
                spi::kAddressAlreadyAssociated);
  EXPECT_STATUS(first.listener->Listen(0), spi::kInvalidDeviceState);
  ULONG size = 0;
  EXPECT_STATUS(first.listener->GetLocalAddress(nullptr, &size), spi::kBufferTooSmall);
  EXPECT_EQ(size, sizeof(sockaddr_in));
}

// The system routes nothing from a loopback address to another network, so no packet is sent.
TEST(Microsoft, invalidip_AnAddressWithNoRouteIsABadNetworkName) {
  Pair pair(setting("NDVERBS_SOFT_PORT_MAPPER", "off"));  // Its question would leave the machine.
  const os::SocketAddress loopback = address_of("127.0.0.1");
  EXPECT_OK(pair.active.connector->Bind(loopback.get(), loopback.size()));
  pair.active.begin_connect(address_of("192.0.2.99", 7));
  EXPECT_STATUS(pair.active.step.wait(), spi::kBadNetworkName);
}

TEST(Microsoft, receiveflushqp_FlushWorksWithNoConnection) {
  const Pair pair;
  pair.active.receive(1, 8);
  pair.active.receive(2, 8);
  EXPECT_OK(pair.active.queues->Flush());
  Request notice;
  notice.begun(*pair.active.results, pair.active.results->Notify(spi::kNotifyAny, notice.get()));
  EXPECT_OK(notice.peek());
  EXPECT_EQ(pair.active.drain(), (Dones{{1, spi::kCanceled}, {2, spi::kCanceled}}));
}

}  // namespace
}  // namespace ndverbs::test
