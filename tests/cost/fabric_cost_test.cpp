// The provider over ndnull, where a request that reaches the adapter completes at once.
#include <gtest/gtest.h>

#include <cstdio>
#include <future>

#include "cost/callgrind.hpp"
#include "cost/null/hook.hpp"
#include "fabric/fixture/connection.hpp"
#include "support/process.hpp"

namespace ndverbs::test {
namespace {

constexpr std::size_t kMessageSize = 512;
constexpr int kBatch = 16;

// While sends are deferred, a Notify is pending for a receive, and the dispatcher takes the
// queue's lock when it fires. The next receive ends any such Notify, and a connection request then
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

// The instructions for each request, when `post` makes `requests`, of which `signaled` complete.
double instructions_for(fid_cq& queue, auto post, int requests = 1, int signaled = 1) {
  bool failed = false;
  const Cost cost = cost_of([&] {
    fi_cq_msg_entry entries[kBatch];
    for (int index = 0; index < requests; ++index) failed |= post(index) != 0;
    failed |= fi_cq_read(&queue, entries, requests) != signaled;
  });
  EXPECT_FALSE(failed);
  return cost.instructions / requests;
}

struct Counts {
  double send;
  double receive;
  double write;
  double chain;
  double poll;
};

Counts count_instructions(fi_threading threading, bool defers) {
  Side side = accept_on_null(threading, defers);
  Buffer& bytes = side.buffer(kMessageSize);
  fid_ep* ep = side.ep.get();
  void* desc = bytes.desc();
  const auto send = [&](int) { return fi_send(ep, bytes.data(), kMessageSize, desc, 0, nullptr); };
  const auto receive = [&](int) {
    return fi_recv(ep, bytes.data(), kMessageSize, desc, 0, nullptr);
  };
  const auto write = [&](int) {
    return fi_write(ep, bytes.data(), kMessageSize, desc, 0, 8, 1, nullptr);
  };
  const auto chain = [&](int index) {
    return index == kBatch - 1 ? send(index) : fi_inject(ep, bytes.data(), 8, 0);
  };
  const Counts counts{instructions_for(*side.tx, send), instructions_for(*side.rx, receive),
                      instructions_for(*side.tx, write), instructions_for(*side.tx, chain, kBatch),
                      instructions_for(*side.tx, send, kBatch, kBatch)};
  std::printf("%s, %s: send %g, receive %g, write %g, chain %g, poll %g instructions\n",
              fi_tostr(&threading, FI_TYPE_THREADING),
              defers ? "after a deferred send" : "never deferred", counts.send, counts.receive,
              counts.write, counts.chain, counts.poll);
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
       {std::pair(FI_THREAD_DOMAIN, 121), {FI_THREAD_SAFE, 140}}) {
    const Counts counts = count_instructions(threading, false);
    EXPECT_LE(counts.send, budget);
    EXPECT_LE(counts.receive, budget);
    EXPECT_LE(counts.write, budget + kRemoteInstructions);
    EXPECT_LE(counts.chain, counts.send);
    EXPECT_LE(counts.poll, counts.send);
  }
}

TEST(NullAdapter, ThreadOnItsOwnQueueDoesNotWaitForAPost) {
  Side side = accept_on_null(FI_THREAD_SAFE, false);
  Buffer& bytes = side.buffer(null::kHookLength);
  std::future<void> work;
  null::Hook inside_post = [&] {
    work = std::async(std::launch::async, [&] {
      side.post_receive(8);
      poll_completion(*side.rx);
    });
    EXPECT_EQ(work.wait_for(std::chrono::seconds(20)), std::future_status::ready);
  };
  must(fi_send(side.ep.get(), bytes.data(), null::kHookLength, bytes.desc(), 0, &inside_post));
  work.get();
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
