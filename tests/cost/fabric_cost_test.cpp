// The provider over ndnull, where a request that reaches the adapter completes at once.
#include <gtest/gtest.h>

#include <cstdio>

#include "cost/callgrind.hpp"
#include "fabric/fixture/connection.hpp"
#include "support/process.hpp"

namespace ndverbs::test {
namespace {

constexpr std::size_t kMessageSize = 512;

// While sends are deferred, a Notify is pending for a receive, and the dispatcher takes the
// domain's lock when it fires. The next receive ends any such Notify, and a connection request then
// queues behind its notice.
void await_idle_dispatcher(Side& side) {
  side.post_receive(8);
  poll_completion(*side.rx);
  const Listener listener;
  EXPECT_TRUE(listener.next_request().info);
}

// The accepting end of a connection, after the peer's first message.
Side accept_on_null(fi_threading threading, bool defers) {
  const ScopedVariable roce("NDVERBS_TEST_NULL_IS_ROCE", defers ? "" : "1");
  const ScopedVariable grace("NDVERBS_FIRST_SEND_GRACE_MS", "never");
  const Listener listener(
      local_info([&](fi_info& hints) { hints.domain_attr->threading = threading; }));
  Side side(listener.next_request().info);
  side.accept();
  await_event(*side.eq, FI_CONNECTED);
  side.post_send("greeting");
  fi_cq_msg_entry entry{};
  EXPECT_EQ(fi_cq_read(side.tx.get(), &entry, 1), defers ? -FI_EAGAIN : 1);
  side.post_receive(8);
  poll_completion(*side.rx);
  if (defers) poll_completion(*side.tx);
  await_idle_dispatcher(side);
  return side;
}

// `post` is one of fi_send and fi_recv.
double instructions_for(auto post, Side& side, fid_cq& queue) {
  Buffer& bytes = side.buffer(kMessageSize);
  bool failed = false;
  const Cost cost = cost_of([&] {
    fi_cq_msg_entry entry{};
    failed |= post(side.ep.get(), bytes.data(), kMessageSize, bytes.desc(), 0, nullptr) != 0;
    failed |= fi_cq_read(&queue, &entry, 1) != 1;
  });
  EXPECT_FALSE(failed);
  return cost.instructions;
}

struct Counts {
  double send;
  double receive;
};

Counts count_instructions(fi_threading threading, bool defers) {
  Side side = accept_on_null(threading, defers);
  const Counts counts{instructions_for(fi_send, side, *side.tx),
                      instructions_for(fi_recv, side, *side.rx)};
  std::printf("%s, %s: send %g, receive %g instructions\n", fi_tostr(&threading, FI_TYPE_THREADING),
              defers ? "after a deferred send" : "never deferred", counts.send, counts.receive);
  return counts;
}

TEST(Cost, DeferredSendLeavesNotOneInstructionBehind) {
  for (const fi_threading threading : {FI_THREAD_DOMAIN, FI_THREAD_SAFE}) {
    const Counts never_deferred = count_instructions(threading, false);
    const Counts after_deferral = count_instructions(threading, true);
    EXPECT_EQ(after_deferral.send, never_deferred.send);
    EXPECT_EQ(after_deferral.receive, never_deferred.receive);
  }
}

TEST(Cost, PostAndItsCompletionStayWithinTheirBudget) {
  for (const auto& [threading, budget] :
       {std::pair(FI_THREAD_DOMAIN, 110), {FI_THREAD_SAFE, 150}}) {
    const Counts counts = count_instructions(threading, false);
    EXPECT_LE(counts.send, budget);
    EXPECT_LE(counts.receive, budget);
  }
}

// ndnull's queues hold 2,048 entries, cannot be resized, and end the process if they overflow.
TEST(NullAdapter, CompletionQueueOutgrowsTheAdaptersLargest) {
  constexpr std::size_t kEndpoints = 20;
  Host host;
  Buffer& bytes = host.buffer(8);
  const std::size_t depth = host.info->rx_attr->size;
  std::vector<Fid<fid_ep>> endpoints;
  for (std::size_t number = 0; number < kEndpoints * depth; ++number) {
    if (number % depth == 0)
      must(fi_enable(endpoints.emplace_back(host.open_endpoint(*host.info)).get()));
    must(fi_recv(endpoints.back().get(), bytes.data(), 8, bytes.desc(), 0, context(number)));
  }
  std::set<void*> seen;
  for (fi_cq_msg_entry entry{}; fi_cq_read(host.rx.get(), &entry, 1) == 1;)
    seen.insert(entry.op_context);
  EXPECT_EQ(seen.size(), kEndpoints * depth);
}

}  // namespace
}  // namespace ndverbs::test
