// Completion channels and asynchronous events.
#include <gtest/gtest.h>

#include "support/tcp.hpp"
#include "verbs/fixture/endpoint.hpp"

namespace ndverbs::test {
namespace {

ibv_cq* next_notified(ibv_comp_channel& channel) {
  if (!becomes_readable(channel.fd, kTimeoutMs)) throw std::runtime_error("no completion event");
  ibv_cq* queue = nullptr;
  void* context = nullptr;
  must(ibv_get_cq_event(&channel, &queue, &context));
  ibv_ack_cq_events(queue, 1);
  return queue;
}

struct Notify : testing::Test, Pair {};

TEST_F(Notify, LoopOfTheManualPageLosesNoCompletion) {
  must(ibv_req_notify_cq(server.receives.get(), 0));
  for (std::uint64_t number = 0; number < 200; ++number) {
    server.post_receive(4, number);
    client.post_send("ping");
    ibv_wc entry{};
    do {
      ASSERT_EQ(next_notified(*server.completions), server.receives.get());
      must(ibv_req_notify_cq(server.receives.get(), 0));
    } while (ibv_poll_cq(server.receives.get(), 1, &entry) == 0);
    ASSERT_EQ(entry.wr_id, number);
    await_success(*client.sends);
  }
}

TEST_F(Notify, OneRequestGivesOneEvent) {
  expect_delivery(client, server);
  EXPECT_FALSE(becomes_readable(client.completions->fd, 0));
  must(ibv_req_notify_cq(client.sends.get(), 0));
  expect_delivery(client, server);
  EXPECT_EQ(next_notified(*client.completions), client.sends.get());
  expect_delivery(client, server);
  EXPECT_FALSE(becomes_readable(client.completions->fd, kQuietMs));
}

TEST_F(Notify, SolicitedOnlyWakesForASolicitedSendAndForAFlush) {
  expect_delivery(client, server);
  must(ibv_req_notify_cq(server.receives.get(), 1));
  server.post_receive(4);
  ibv_send_wr work = client.request(IBV_WR_SEND, "wake");
  work.send_flags |= IBV_SEND_SOLICITED;
  must(client.post(work));
  next_notified(*server.completions);
  await_success(*server.receives);

  must(ibv_req_notify_cq(server.receives.get(), 1));
  server.post_receive(4);
  must(rdma_disconnect(server.id.get()));
  EXPECT_EQ(next_notified(*server.completions), server.receives.get());
}

TEST(Roce, SolicitedOnlySleepsThroughOtherSends) {
  Pair pair;
  must(ibv_req_notify_cq(pair.server.receives.get(), 1));
  expect_delivery(pair.client, pair.server);
  EXPECT_FALSE(becomes_readable(pair.server.completions->fd, kQuietMs));
}

TEST_F(Notify, DestroyedQueueTakesItsUnreadEventAlong) {
  must(ibv_req_notify_cq(client.sends.get(), 0));
  expect_delivery(client, server);
  ASSERT_TRUE(becomes_readable(client.completions->fd, kTimeoutMs));
  client.id.reset();
  client.sends.reset();
  EXPECT_FALSE(becomes_readable(client.completions->fd, 0));
}

ibv_async_event next_async_event(ibv_context& context) {
  if (!becomes_readable(context.async_fd, kTimeoutMs))
    throw std::runtime_error("no asynchronous event");
  ibv_async_event event{};
  must(ibv_get_async_event(&context, &event));
  ibv_ack_async_event(&event);
  return event;
}

TEST(SharedQueue, ServesTwoConnectionsAndReportsItsLimitAndEachEnd) {
  const Listener listener;
  Memory target(*listener.id->pd, "....", IBV_ACCESS_LOCAL_WRITE);
  ibv_srq_init_attr attributes{.attr = {4, 1}};
  const Owned<ibv_srq> shared(made(ibv_create_srq(listener.id->pd, &attributes)));
  for (std::uint64_t number = 0; number < 4; ++number) {
    ibv_recv_wr work{number, nullptr, &target.sge, 1};
    ibv_recv_wr* bad = nullptr;
    must(ibv_post_srq_recv(shared.get(), &work, &bad));
  }
  ibv_srq_attr limit{.srq_limit = 3};
  must(ibv_modify_srq(shared.get(), &limit, IBV_SRQ_LIMIT));

  for (std::uint64_t number = 0; number < 2; ++number) {
    End client(listener.host, listener.port());
    client.create_queue_pair();
    const End server = establish(client, listener, kDefaultSizes, shared.get());
    EXPECT_EQ(ibv_destroy_srq(shared.get()), EBUSY);
    client.post_send("ping");
    const ibv_wc entry = await_success(*server.receives);
    EXPECT_EQ(std::pair(entry.wr_id, entry.qp_num), std::pair(number, server.id->qp->qp_num));
    if (number == 1) {
      EXPECT_EQ(next_async_event(*server.id->verbs).event_type, IBV_EVENT_SRQ_LIMIT_REACHED);
    }
    must(rdma_disconnect(server.id.get()));
    const ibv_async_event event = next_async_event(*server.id->verbs);
    EXPECT_EQ(std::pair(event.event_type, event.element.qp),
              std::pair(IBV_EVENT_QP_LAST_WQE_REACHED, server.id->qp));
  }
}

}  // namespace
}  // namespace ndverbs::test
