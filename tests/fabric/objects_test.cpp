// Opening and binding objects, registering memory, and the calls that the provider does not have.
#include <gtest/gtest.h>
#include <rdma/fi_atomic.h>
#include <rdma/fi_tagged.h>

#include <array>
#include <set>

#include "fabric/fixture/connection.hpp"

namespace ndverbs::test {
namespace {

TEST(Objects, KeepTheProgramsContext) {
  const Host host;
  Fid<fid_ep> ep;
  Fid<fid_pep> pep;
  Fid<fid_mr> region;
  must(fi_endpoint(host.domain.get(), host.info.get(), Out(ep), context(1)));
  must(fi_passive_ep(host.fabric.get(), host.info.get(), Out(pep), context(2)));
  must(fi_mr_reg(host.domain.get(), &host, sizeof host, FI_SEND, 0, 0, 0, Out(region), context(3)));
  EXPECT_EQ(ep->fid.context, context(1));
  EXPECT_EQ(pep->fid.context, context(2));
  EXPECT_EQ(region->fid.context, context(3));
}

TEST(Objects, DoNotNeedTheInfoThatOpenedThem) {
  Listener listener;
  listener.info.reset();
  Side client(listener.address());
  client.info.reset();
  must(fi_connect(client.ep.get(), nullptr, nullptr, 0));
  Side server(listener.next_request().info);
  server.info.reset();
  server.accept();
  await_event(*client.eq, FI_CONNECTED);
  await_event(*server.eq, FI_CONNECTED);
  expect_delivery(client, server);
}

TEST(Objects, EndpointNeedsItsCompletionQueuesOnceEach) {
  const Host host;
  Fid<fid_ep> ep;
  must(fi_endpoint(host.domain.get(), host.info.get(), Out(ep), nullptr));
  must(fi_ep_bind(ep.get(), &host.eq->fid, 0));
  EXPECT_EQ(fi_enable(ep.get()), -FI_ENOCQ);
  must(fi_ep_bind(ep.get(), &host.tx->fid, FI_TRANSMIT));
  EXPECT_EQ(fi_enable(ep.get()), -FI_ENOCQ);
  EXPECT_EQ(fi_ep_bind(ep.get(), &host.rx->fid, FI_TRANSMIT), -FI_EINVAL);
  EXPECT_EQ(fi_ep_bind(ep.get(), &host.domain->fid, 0), -FI_EINVAL);
  must(fi_ep_bind(ep.get(), &host.rx->fid, FI_RECV));
  EXPECT_EQ(fi_enable(ep.get()), 0);
}

TEST(Objects, OneWayEndpointNeedsOneCompletionQueue) {
  const Listener listener;
  Side client(listener.address(), {.hints = [](fi_info& hints) { hints.caps = FI_MSG | FI_SEND; }});
  must(fi_endpoint(client.domain.get(), client.info.get(), Out(client.ep), nullptr));
  must(fi_ep_bind(client.ep.get(), &client.eq->fid, 0));
  must(fi_ep_bind(client.ep.get(), &client.tx->fid, FI_TRANSMIT));
  Side server = establish(client, listener);
  expect_delivery(client, server);
}

TEST(Objects, DomainBindsToAnEventQueueAsOnLinux) {
  const Host host;
  EXPECT_EQ(fi_domain_bind(host.domain.get(), &host.eq->fid, 0), 0);
  EXPECT_EQ(fi_domain_bind(host.domain.get(), &host.tx->fid, 0), -FI_EINVAL);
  // Accepting this would leave the program waiting for an FI_MR_COMPLETE.
  EXPECT_EQ(fi_domain_bind(host.domain.get(), &host.eq->fid, FI_REG_MR), -FI_EBADFLAGS);
}

TEST(Objects, CallsThatTheProviderLacksSaySo) {
  Pair pair;
  fid_domain* domain = pair.client.domain.get();
  fid_ep* ep = pair.client.ep.get();
  fi_av_attr av_attributes{};
  fi_cntr_attr counter_attributes{};
  Fid<fid_av> av;
  Fid<fid_cntr> counter;
  Fid<fid_ep> scalable;
  Fid<fid_stx> shared;
  std::size_t count = 0;
  void* table = nullptr;
  EXPECT_EQ(fi_av_open(domain, &av_attributes, Out(av), nullptr), -FI_ENOSYS);
  EXPECT_EQ(fi_cntr_open(domain, &counter_attributes, Out(counter), nullptr), -FI_ENOSYS);
  EXPECT_EQ(fi_scalable_ep(domain, pair.client.info.get(), Out(scalable), nullptr), -FI_ENOSYS);
  EXPECT_EQ(fi_stx_context(domain, pair.client.info->tx_attr, Out(shared), nullptr), -FI_ENOSYS);
  EXPECT_EQ(fi_open_ops(&domain->fid, "no such table", 0, &table, nullptr), -FI_ENOSYS);
  EXPECT_EQ(fi_cancel(&ep->fid, nullptr), -FI_ENOSYS);
  EXPECT_EQ(fi_tinject(ep, "", 0, 0, 0), -FI_ENOSYS);
  EXPECT_LT(fi_atomicvalid(ep, FI_UINT64, FI_SUM, &count), 0);
  std::size_t length = sizeof count;
  EXPECT_EQ(fi_getopt(&ep->fid, FI_OPT_ENDPOINT, FI_OPT_MIN_MULTI_RECV, &count, &length),
            -FI_ENOPROTOOPT);
  expect_delivery(pair.client, pair.server);
}

TEST(Memory, AllThreeCallsRegisterUsableRegions) {
  Pair pair;
  std::string bytes = pattern(5000);
  const iovec whole{bytes.data(), bytes.size()};
  fi_mr_attr attributes{};
  attributes.mr_iov = &whole;
  attributes.iov_count = 1;
  attributes.access = FI_SEND;
  fid_domain* domain = pair.client.domain.get();
  std::array<Fid<fid_mr>, 3> regions;
  must(fi_mr_reg(domain, bytes.data(), bytes.size(), FI_SEND, 0, 0, 0, Out(regions[0]), nullptr));
  must(fi_mr_regv(domain, &whole, 1, FI_SEND, 0, 0, 0, Out(regions[1]), nullptr));
  must(fi_mr_regattr(domain, &attributes, 0, Out(regions[2])));
  for (const Fid<fid_mr>& region : regions) {
    const Buffer& target = pair.server.post_receive(3000);
    must(fi_send(pair.client.ep.get(), &bytes[2000], 3000, fi_mr_desc(region.get()), 0, nullptr));
    await_success(*pair.server.rx);
    await_success(*pair.client.tx);
    EXPECT_TRUE(target.view() == bytes.substr(2000));
  }
}

TEST(Memory, KeysAreDistinctAndFitFourBytes) {
  Host host;
  std::set<std::uint64_t> keys;
  for (int count = 0; count < 300; ++count) {
    keys.insert(fi_mr_key(&host.buffer(16, FI_REMOTE_READ).region()));
  }
  EXPECT_EQ(keys.size(), 300U);
  EXPECT_LE(*keys.rbegin(), UINT32_MAX);
}

TEST(Memory, FailsOnBadRequests) {
  const Host host;
  std::array<char, 16> bytes{};
  const std::array<iovec, 2> halves{{{bytes.data(), 8}, {&bytes[8], 8}}};
  Fid<fid_mr> region;
  EXPECT_EQ(fi_mr_reg(host.domain.get(), nullptr, 16, FI_RECV, 0, 0, 0, Out(region), nullptr),
            -FI_EINVAL);
  EXPECT_EQ(fi_mr_regv(host.domain.get(), halves.data(), 2, FI_RECV, 0, 0, 0, Out(region), nullptr),
            -FI_EINVAL);
  EXPECT_LT(
      fi_mr_reg(host.domain.get(), bytes.data(), SIZE_MAX, FI_RECV, 0, 0, 0, Out(region), nullptr),
      0);
}

// An adapter may find the fault at the call or later; either way the program hears of it.
bool fails(ssize_t posted, fid_cq& queue) {
  return posted < 0 || next_completion(queue).err == FI_EIO;
}

TEST(Memory, SendBeyondItsRegionFails) {
  Pair pair;
  const Buffer& target = pair.server.post_receive(2000);
  Buffer& source = pair.client.buffer(pattern(1000));
  EXPECT_TRUE(fails(fi_send(pair.client.ep.get(), source.data(), 1001, source.desc(), 0, nullptr),
                    *pair.client.tx));
  pair.server.ep.reset();
  EXPECT_TRUE(target.is_blank_from(0));
}

}  // namespace
}  // namespace ndverbs::test
