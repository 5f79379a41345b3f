// What middleware does: many endpoints on one completion queue, or one receive queue.
#include <gtest/gtest.h>

#include <set>

#include "fabric/fixture/connection.hpp"

namespace ndverbs::test {
namespace {

// A server whose endpoints share its queues, with a client for each.
struct Hub {
  explicit Hub(const Options& options)
      : listener(local_info(options.hints)), server(local_info(options.hints), options) {}

  fid_ep& add_client(fid_ep* shared_receives = nullptr) {
    Side& client = clients.emplace_back(listener.address());
    client.connect();
    fid_ep& accepted = *endpoints.emplace_back(server.open_endpoint(*listener.next_request().info));
    if (shared_receives != nullptr) must(fi_ep_bind(&accepted, &shared_receives->fid, 0));
    must(fi_accept(&accepted, nullptr, 0));
    await_event(*client.eq, FI_CONNECTED);
    await_event(*server.eq, FI_CONNECTED);
    return accepted;
  }

  Buffer& post_receive(fid_ep& queue, std::size_t number) {
    Buffer& target = server.buffer(8);
    must(fi_recv(&queue, target.data(), 8, target.desc(), 0, context(number)));
    return target;
  }

  Listener listener;
  Host server;
  Fid<fid_ep> shared;
  std::deque<Side> clients;
  std::vector<Fid<fid_ep>> endpoints;
};

TEST(SharedCompletionQueue, LosesNoEntryWhateverSizeWasAskedFor) {
  constexpr std::size_t kClients = 6;
  constexpr std::size_t kDepth = 50;
  for (const std::size_t size : {1U, 262'144U}) {  // The second is ofi_rxm's default.
    Hub hub({.hints = [](fi_info& hints) { hints.rx_attr->size = kDepth; }, .cq_size = size});
    // Each endpoint joins while the entries of those before it are still unread.
    for (std::size_t client = 0; client < kClients; ++client) {
      fid_ep& endpoint = hub.add_client();
      for (std::size_t number = client * kDepth; number < (client + 1) * kDepth; ++number) {
        hub.post_receive(endpoint, number);
        hub.clients.back().post_send(pattern(8, number));
      }
    }
    std::set<void*> seen;
    for (std::size_t number = 0; number < kClients * kDepth; ++number)
      seen.insert(await_success(*hub.server.rx).op_context);
    EXPECT_EQ(seen.size(), kClients * kDepth);
    for (std::size_t number = 0; number < kClients * kDepth; ++number) {
      ASSERT_EQ(hub.server.buffers[number].view(), pattern(8, number));
    }
  }
}

TEST(SharedCompletionQueue, GrowsFarPastItsFirstSize) {
  Host host(local_info([](fi_info& hints) {
    hints.rx_attr->size = 16'000;
    hints.rx_attr->iov_limit = 1;
  }));
  Buffer& target = host.buffer(8);
  std::vector<Fid<fid_ep>> endpoints;
  for (std::size_t number = 0; number < 5; ++number) {
    fid_ep* endpoint = endpoints.emplace_back(host.open_endpoint(*host.info)).get();
    must(fi_enable(endpoint));
    for (int count = 0; count < 16'000; ++count)
      must(fi_recv(endpoint, target.data(), 8, target.desc(), 0, nullptr));
  }
  endpoints.clear();
  for (int count = 0; count < 80'000; ++count)
    ASSERT_EQ(next_completion(*host.rx).err, FI_ECANCELED);
  EXPECT_TRUE(stays_empty(*host.rx));
}

TEST(SharedCompletionQueue, ClosingOneEndpointLeavesTheOthersAlone) {
  Hub hub({});
  for (std::size_t number = 0; number < 3; ++number) hub.post_receive(hub.add_client(), number);
  hub.endpoints[1].reset();
  expect_cancelled(*hub.server.rx, 1, 1);
  hub.post_receive(hub.add_client(), 3);
  for (const std::size_t number : {2U, 3U, 0U}) {
    hub.clients[number].post_send("alive");
    EXPECT_EQ(await_success(*hub.server.rx).op_context, context(number));
  }
}

struct SharedReceives : testing::Test, Hub {
  static constexpr std::size_t kDepth = 8;

  SharedReceives()
      : Hub({.hints = [](fi_info& hints) {
          hints.ep_attr->rx_ctx_cnt = FI_SHARED_CONTEXT;
          hints.rx_attr->size = kDepth;
        }}) {
    must(fi_srx_context(server.domain.get(), server.info->rx_attr, Out(shared), nullptr));
  }
};

TEST_F(SharedReceives, AreTakenInOrderByWhicheverEndpointNeedsOne) {
  for (std::size_t number = 0; number < kDepth; ++number) post_receive(*shared, number);
  for (int count = 0; count < 3; ++count) add_client(shared.get());
  for (std::size_t number = 0; number < 5 * kDepth; ++number) {
    clients[number % 3].post_send(pattern(7, number));
    const fi_cq_err_entry entry = await_success(*server.rx);
    ASSERT_EQ(entry.op_context, context(number));
    ASSERT_EQ(entry.flags, FI_MSG | FI_RECV);
    ASSERT_EQ(server.buffers[number].view().substr(0, entry.len), pattern(7, number));
    post_receive(*shared, number + kDepth);
  }
}

TEST_F(SharedReceives, OutliveAnEndpointThatCloses) {
  add_client(shared.get());
  add_client(shared.get());
  post_receive(*shared, 0);
  endpoints[0].reset();
  EXPECT_TRUE(stays_empty(*server.rx));
  clients[1].post_send("mine");
  EXPECT_EQ(await_success(*server.rx).op_context, context(0));
}

TEST_F(SharedReceives, CompletionSurvivesItsEndpoint) {
  add_client(shared.get());
  post_receive(*shared, 0);
  clients[0].post_send("last");
  await_success(*clients[0].tx);
  clients[0].ep.reset();
  await_event(*server.eq, FI_SHUTDOWN);
  endpoints.clear();
  shared.reset();
  EXPECT_EQ(await_success(*server.rx).op_context, context(0));
}

TEST_F(SharedReceives, FailOnMisuse) {
  fid_ep& endpoint = add_client(shared.get());
  for (std::size_t number = 0; number < kDepth; ++number) post_receive(*shared, number);
  Buffer& bytes = server.buffer(8);
  EXPECT_EQ(fi_recv(shared.get(), bytes.data(), 8, bytes.desc(), 0, nullptr), -FI_EAGAIN);
  EXPECT_LT(fi_recv(&endpoint, bytes.data(), 8, bytes.desc(), 0, nullptr), 0);
  EXPECT_EQ(fi_send(shared.get(), bytes.data(), 8, bytes.desc(), 0, nullptr), -FI_ENOSYS);
  EXPECT_EQ(fi_close(&shared->fid), -FI_EBUSY);
}

// ofi_rxm 1.17 posts on a closed endpoint. The provider recognises it by its credit send handler.
TEST(Rxm, MayPostOnAnEndpointThatItHasJustClosed) {
  struct FlowControl {
    std::size_t size;
    void* unused[2];
    void (*add_credits)(fid_ep*, std::uint64_t);
    void (*set_send_handler)(fid_domain*, ssize_t (*)(fid_ep*, std::uint64_t));
  };
  Pair pair;
  Side& server = pair.server;
  void* table = nullptr;
  must(fi_open_ops(&server.domain->fid, "ofix_flow_ctrl_v1", 0, &table, nullptr));
  const auto& flow = *static_cast<FlowControl*>(table);
  flow.set_send_handler(server.domain.get(), [](fid_ep*, std::uint64_t) -> ssize_t { return 0; });
  server.post_receive(8);
  pair.client.post_send("last");
  await_success(*pair.client.tx);
  pair.client.ep.reset();
  await_event(*server.eq, FI_SHUTDOWN);

  fid_ep* const closed = server.ep.get();
  server.ep.reset();
  EXPECT_EQ(await_success(*server.rx).len, 4U);
  flow.add_credits(closed, 1);
  EXPECT_EQ(fi_recv(closed, nullptr, 0, nullptr, 0, nullptr), -FI_ENOTCONN);
  EXPECT_EQ(fi_inject(closed, nullptr, 0, 0), -FI_ENOTCONN);
}

// ofi_rxm's rule: the request from the higher address survives.
TEST(CrossingConnects, EndInOneConnectionThatBothMaySendOnAtOnce) {
  for (int round = 0; round < 12; ++round) {
    const Listener low;
    const Listener high;
    Side from_low(high.address());
    Side from_high(low.address());
    from_low.connect();
    from_high.connect();

    const auto reject = [&] {
      must(fi_reject(high.pep.get(), high.next_request().info->handle, "\x01\x02", 2));
    };
    Event request = low.next_request();
    if (round % 2 == 0) {
      reject();
      from_low.ep.reset();
    } else {
      const Event loser = high.next_request();
      from_low.ep.reset();
      fi_reject(high.pep.get(), loser.info->handle, "\x01\x02", 2);  // It may find the peer gone.
    }
    Side accepted(std::move(request.info));
    for (Side* side : {&accepted, &from_high}) {
      must(fi_enable(side->ep.get()));
      side->post_receive(5);
    }
    accepted.accept();
    await_event(*from_high.eq, FI_CONNECTED);
    await_event(*accepted.eq, FI_CONNECTED);
    accepted.post_send("first");
    from_high.post_send("other");
    await_success(*accepted.rx);
    await_success(*from_high.rx);
    EXPECT_EQ(from_high.buffers[0].view(), "first");
    EXPECT_EQ(accepted.buffers[0].view(), "other");
  }
}

}  // namespace
}  // namespace ndverbs::test
