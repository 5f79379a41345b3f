// Finding, describing and unloading the provider.
#include <algorithm>

#include "soft/nd/client.hpp"
#include "support/child.hpp"

namespace ndverbs::test {
namespace {

HRESULT resolve_on(spi::IND2Provider& provider, const os::SocketAddress& address) {
  UINT64 id = 0;
  return provider.ResolveAddress(address.get(), address.size(), &id);
}

template <class Lister>
std::vector<os::SocketAddress> listed_by(Lister& lister) {
  ULONG size = 0;
  EXPECT_STATUS(lister.QueryAddressList(nullptr, &size), spi::kBufferOverflow);
  Data buffer(size);
  auto* const list = reinterpret_cast<SOCKET_ADDRESS_LIST*>(buffer.data());
  EXPECT_OK(lister.QueryAddressList(list, &size));
  std::vector<os::SocketAddress> addresses;
  for (const SOCKET_ADDRESS& entry : std::span(&list->Address[0], list->iAddressCount)) {
    addresses.push_back(os::SocketAddress::from(entry.lpSockaddr, entry.iSockaddrLength).value());
  }
  return addresses;
}

TEST(Provider, ndcat_EveryListedAddressResolvesAndNoOther) {
  const auto provider = open_provider();
  const auto addresses = listed_by(*provider);
  EXPECT_EQ(std::ranges::count(addresses, address_of("127.0.0.1")), 1);
  for (const auto& address : addresses) EXPECT_OK(resolve_on(*provider, address.with_port(80)));
  EXPECT_OK(resolve_on(*provider, address_of("127.1.2.3")));
  EXPECT_STATUS(resolve_on(*provider, address_of("203.0.113.9")), spi::kInvalidAddress);
  EXPECT_EQ(listed_by(*Host().adapter), addresses);
}

TEST(Provider, ndadapterinfo_QueryFollowsTheSizeAndVersionRules) {
  const Host host;
  spi::AdapterInfo info{};
  ULONG size = 0;
  EXPECT_STATUS(host.adapter->Query(nullptr, &size), spi::kBufferOverflow);
  EXPECT_EQ(size, sizeof info);
  EXPECT_STATUS(host.adapter->Query(&info, &size), spi::kInvalidParameter1);
  info.info_version = spi::kVersion2;
  EXPECT_OK(host.adapter->Query(&info, &size));
  EXPECT_NE(info.adapter_flags & spi::kAdapterInOrderDma, 0U);
  EXPECT_LE(info.inline_request_threshold, info.max_inline_data_size);
}

ULONG references_to(spi::IUnknown& object) {
  object.AddRef();
  return object.Release();
}

// Clients release in any order, and libfabric gives up its adapters' references for them.
TEST(Provider, AndEveryOtherObjectIsHeldByWhatWasMadeFromIt) {
  const auto provider = open_provider();
  const os::SocketAddress loopback = address_of("127.0.0.1");
  UINT64 id = 0;
  require(provider->ResolveAddress(loopback.get(), loopback.size(), &id));
  const auto expect_held = [](spi::IUnknown& parent, auto make_child) {
    const ULONG before = references_to(parent);
    auto child = make_child();
    EXPECT_GT(references_to(parent), before);
    child.reset();
    EXPECT_EQ(references_to(parent), before);
  };
  expect_held(*provider, [&] {
    return make<spi::IND2Adapter>(
        [&](const GUID& iid, void** out) { return provider->OpenAdapter(iid, id, out); });
  });

  const Host host;
  const auto results = host.completion_queue(1);
  const auto shared = host.shared_queue(1);
  const auto queue_pair = [&] {
    return make<spi::IND2QueuePair>([&](const GUID& iid, void** out) {
      return host.adapter->CreateQueuePairWithSrq(iid, results.get(), results.get(), shared.get(),
                                                  nullptr, 1, 1, 0, out);
    });
  };
  expect_held(*host.adapter, [&] { return host.completion_queue(1); });
  expect_held(*host.adapter, [&] { return host.shared_queue(1); });
  expect_held(*host.adapter, [&] { return host.region(); });
  expect_held(*host.adapter, [&] { return host.window(); });
  expect_held(*host.adapter, [&] { return host.connector(); });
  expect_held(*host.adapter, [&] { return host.listener(); });
  expect_held(*host.adapter, queue_pair);
  expect_held(*results, queue_pair);
  expect_held(*shared, queue_pair);
}

TEST(Provider, OffersNothingWhenSwitchedOff) {
  const WithSettings off(setting("NDVERBS_SOFT", "OFF"));
  const auto provider = open_provider();
  EXPECT_TRUE(listed_by(*provider).empty());
  EXPECT_STATUS(resolve_on(*provider, address_of("127.0.0.1")), spi::kInvalidAddress);
}

TEST(Provider, AlsoComesFromAClassFactoryButNotInVersionOne) {
  const auto factory = make<spi::IClassFactory>(get_soft_class);
  const auto provider = make<spi::IND2Provider>(
      [&](const GUID& iid, void** out) { return factory->CreateInstance(nullptr, iid, out); });
  EXPECT_OK(resolve_on(*provider, address_of("127.0.0.1")));
  constexpr GUID kVersionOne{
      0x0C5DD316, 0x5FDF, 0x47E6, {0xB2, 0xD0, 0x2A, 0x6E, 0xDA, 0x8D, 0x39, 0xDD}};
  void* object = tag(1);
  EXPECT_STATUS(get_soft_class(kVersionOne, &object), spi::kNoInterface);
  EXPECT_EQ(object, nullptr);
}

TEST(Provider, RefusesObjectsOfAnotherKindOrOpening) {
  const Pair pair;
  const os::SocketAddress to = address_of("127.0.0.1", 1);
  Request request;
  for (spi::IUnknown* const wrong : std::initializer_list<spi::IUnknown*>{
           nullptr, pair.active.results.get(), pair.passive.queues.get()}) {
    EXPECT_STATUS(
        pair.active.connector->Connect(wrong, to.get(), to.size(), 0, 0, nullptr, 0, request.get()),
        spi::kInvalidParameter1);
  }
  void* object = nullptr;
  EXPECT_STATUS(pair.active_host.adapter->CreateConnector(spi::IND2Connector::kIid,
                                                          pair.passive_host.file.get(), &object),
                spi::kInvalidHandle);
}

TEST(Provider, MayBeUnloadedOnceItsLastObjectHasGone) {
  if (delegated_to_child({})) return;
  for (int round = 0; round < 3; ++round) {
    spi::Ref<spi::IND2CompletionQueue> survivor;
    {
      ConnectedPair pair;
      pair.active.send(1, {});
      survivor = std::move(pair.active.results);
    }
    EXPECT_FALSE(soft_can_unload());
    survivor.reset();
    ASSERT_TRUE(soft_can_unload());
    unload_soft();
  }
}

}  // namespace
}  // namespace ndverbs::test
