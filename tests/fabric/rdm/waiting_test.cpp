// Counters, blocking calls, wait objects and threads.
#include <atomic>
#include <cstring>
#include <thread>

#include "fabric/rdm/node.hpp"
#include "support/tcp.hpp"

namespace ndverbs::test {
namespace {

// A node that makes progress with no call, so that its peer can block.
NodeOptions automatic() {
  return {.hints =
              [](fi_info& hints) {
                hints.domain_attr->data_progress = FI_PROGRESS_AUTO;
                hints.domain_attr->threading = FI_THREAD_DOMAIN;
              },
          .is_polled = false};
}

// Runs `work` with each number on a thread of its own.
void on_threads(std::size_t count, const std::function<void(std::size_t)>& work) {
  std::vector<std::jthread> threads;
  threads.reserve(count);
  for (std::size_t number = 0; number < count; ++number) {
    threads.emplace_back([&work, number] {
      try {
        work(number);
      } catch (const std::exception& error) {
        ADD_FAILURE() << error.what();
      }
    });
  }
}

// The loop of fi_poll(3). A wake-up with nothing to show is allowed; a lost one is not.
void sleep_until(const Node& node, fid& object, const std::function<bool()>& is_done) {
  int descriptor = -1;
  must(fi_control(&object, FI_GETWAIT, &descriptor));
  fid* objects = &object;
  while (!is_done()) {
    if (fi_trywait(node.fabric.get(), &objects, 1) != 0) continue;
    ASSERT_TRUE(becomes_readable(descriptor, kTimeoutMs));
  }
}

TEST(RdmCounter, CountsEachDirectionAndItsWaitMakesProgress) {
  const auto [a, b] =
      Nodes({.bind_flags = FI_SELECTIVE_COMPLETION, .has_counters = true}, automatic());
  Buffer target(*b.domain, 8, kRemoteAccess);
  const fi_rma_iov at = target.remote();
  const std::string message = pattern(kLarge);
  std::string at_a = blank(kLarge);
  std::string at_b = blank(kLarge);
  a.receive(at_a);
  b.receive(at_b);
  a.send(message);
  b.send(message);
  must(fi_cntr_wait(a.sends.get(), 1, kTimeoutMs));
  must(fi_cntr_wait(a.receives.get(), 1, kTimeoutMs));
  EXPECT_TRUE(at_a == message);
  must(repeat([&] { return fi_inject(a.ep(), "", 0, kPeer); }));
  must(fi_cntr_wait(a.sends.get(), 2, kTimeoutMs));

  std::array<char, 2> values{};
  must(fi_write(a.ep(), "x", 1, nullptr, kPeer, at.addr, at.key, nullptr));
  must(fi_atomic(a.ep(), "x", 1, nullptr, kPeer, at.addr + 1, at.key, FI_INT8, FI_MAX, nullptr));
  must(fi_cntr_wait(a.writes.get(), 2, kTimeoutMs));
  must(fi_read(a.ep(), values.data(), 1, nullptr, kPeer, at.addr, at.key, nullptr));
  must(fi_fetch_atomic(a.ep(), nullptr, 1, nullptr, &values[1], nullptr, kPeer, at.addr + 1, at.key,
                       FI_INT8, FI_ATOMIC_READ, nullptr));
  must(fi_cntr_wait(a.reads.get(), 2, kTimeoutMs));
  EXPECT_EQ(values, (std::array{'x', 'x'}));
  for (const auto* counter : {&a.sends, &a.reads, &a.writes})
    EXPECT_EQ(fi_cntr_read(counter->get()), 2U);
  EXPECT_TRUE(is_empty(*a.tx));

  must(fi_atomic(a.ep(), "x", 1, nullptr, kPeer, at.addr + 8, at.key, FI_INT8, FI_MAX, nullptr));
  EXPECT_EQ(fi_cntr_wait(a.writes.get(), 3, kTimeoutMs), -FI_EAVAIL);
  EXPECT_EQ(fi_cntr_readerr(a.writes.get()), 1U);
  EXPECT_EQ(fi_cntr_read(a.writes.get()), 2U);
}

TEST(RdmCounter, ProgramSetsItAndEndsAWait) {
  const Node node({.has_counters = true});
  fid_cntr* counter = node.sends.get();
  must(fi_cntr_set(counter, 5));
  must(fi_cntr_seterr(counter, 2));
  must(fi_cntr_adderr(counter, 1));
  EXPECT_EQ(fi_cntr_readerr(counter), 3U);
  EXPECT_EQ(fi_cntr_wait(counter, 5, 0), 0);
  EXPECT_EQ(fi_cntr_wait(counter, 6, 1), -FI_ETIMEDOUT);
  // Each thread in turn waits for the other's addition.
  on_threads(2, [&](std::size_t number) {
    for (std::uint64_t value = 5 + number; value < 200; value += 2) {
      must(fi_cntr_wait(counter, value, -1));
      must(fi_cntr_add(counter, 1));
    }
  });
  EXPECT_EQ(fi_cntr_read(counter), 200U);
}

TEST(RdmWait, BlockingReadEndsOnItsTimeOutOrASignal) {
  const Node node;
  fi_cq_tagged_entry entry{};
  EXPECT_EQ(fi_cq_sread(node.rx.get(), &entry, 1, nullptr, 1), -FI_EAGAIN);
  on_threads(2, [&](std::size_t number) {
    if (number == 0) {
      EXPECT_EQ(fi_cq_sread(node.rx.get(), &entry, 1, nullptr, -1), -FI_EAGAIN);
    } else {
      must(fi_cq_signal(node.rx.get()));
    }
  });
}

// Both sides sleep throughout, so each step of connecting and of each protocol needs its wake-up.
TEST(RdmWait, BlockingReadsAndWaitObjectsCarryEveryProtocol) {
  const Nodes nodes({.has_counters = true, .is_polled = false});
  on_threads(2, [&](std::size_t side) {
    const Node& node = side == 0 ? nodes.a : nodes.b;
    for (std::size_t round = 0; round < 18; ++round) {
      const std::string message = pattern(kProtocolSizes[round % 3], round);
      std::string arrived = blank(message.size());
      const bool sends = round % 2 == side;
      sends ? node.send(message) : node.receive(arrived);
      fid_cq& queue = sends ? *node.tx : *node.rx;
      fid_cntr& counter = sends ? *node.sends : *node.receives;
      if (round >= 12) {
        sleep_until(node, counter.fid, [&] { return fi_cntr_read(&counter) > round / 2; });
      }
      if (round >= 6) {
        sleep_until(node, queue.fid, [&] { return !is_empty(queue); });
      } else {
        await_success(queue);
      }
      ASSERT_TRUE(sends || arrived == message);
    }
  });
}

TEST(RdmWait, WaitObjectIsQuietUntilSomethingHappens) {
  const auto [a, b] = Nodes({.is_polled = false}, automatic());
  int descriptor = -1;
  fid* queue = &a.rx->fid;
  must(fi_control(queue, FI_GETWAIT, &descriptor));
  const auto expect_wake_up = [&](const std::function<void()>& cause) {
    must(fi_trywait(a.fabric.get(), &queue, 1));
    EXPECT_FALSE(becomes_readable(descriptor, 0));
    cause();
    EXPECT_TRUE(becomes_readable(descriptor, kTimeoutMs));
    EXPECT_EQ(fi_trywait(a.fabric.get(), &queue, 1), -FI_EAGAIN);
  };
  expect_wake_up([&] { must(fi_cq_signal(a.rx.get())); });
  std::string bytes = blank(1);
  a.receive(bytes, 1);
  expect_wake_up([&] { must(fi_cancel(&a.ep()->fid, context(1))); });
}

TEST(RdmAutomaticProgress, EndpointsConnectAndTransferWithNoCall) {
  const auto [a, b] = Nodes(automatic());
  const std::string message = pattern(kLarge);
  std::string arrived = blank(kLarge);
  b.receive(arrived);
  a.send(message);
  await_success(*a.tx);
  await_success(*b.rx);
  EXPECT_TRUE(arrived == message);
  b.receive(arrived);
  a.send(message);
  await_success(*b.rx);
}

// Any thread may take any entry, so an operation's context is the flag that its thread waits for.
TEST(RdmThreads, ShareEndpointsAndQueues) {
  const Nodes nodes({.hints = [](fi_info& hints) { hints.domain_attr->threading = FI_THREAD_SAFE; },
                     .is_polled = false});
  Buffer target(*nodes.b.domain, std::string(8, '\0'), kRemoteAccess);
  const fi_rma_iov at = target.remote();
  constexpr std::size_t kThreads = 4;
  constexpr std::size_t kRounds = 30;
  on_threads(kThreads, [&](std::size_t tag) {
    const Node& from = tag % 2 == 0 ? nodes.a : nodes.b;
    const Node& to = tag % 2 == 0 ? nodes.b : nodes.a;
    for (std::size_t round = 0; round < kRounds; ++round) {
      const std::string message = pattern(kProtocolSizes[round < 6 ? round % 3 : 0], tag + round);
      std::string arrived = blank(message.size());
      std::atomic<int> done{0};
      const std::uint64_t one = 1;
      must(fi_tsend(from.ep(), message.data(), message.size(), nullptr, from.insert(to.name()), tag,
                    &done));
      must(fi_trecv(to.ep(), arrived.data(), arrived.size(), nullptr, kPeer, tag, 0, &done));
      must(fi_atomic(nodes.a.ep(), &one, 1, nullptr, kPeer, at.addr, at.key, FI_UINT64, FI_SUM,
                     &done));
      poll_until([&] {
        for (const auto* queue : {&from.tx, &from.rx, &to.tx, &to.rx}) {
          fi_cq_tagged_entry entry{};
          if (fi_cq_read(queue->get(), &entry, 1) == 1)
            ++*static_cast<std::atomic<int>*>(entry.op_context);
        }
        return done == 3;
      });
      ASSERT_TRUE(arrived == message);
    }
  });
  std::uint64_t sum = 0;
  std::memcpy(&sum, target.data(), sizeof sum);
  EXPECT_EQ(sum, kThreads * kRounds);
}

}  // namespace
}  // namespace ndverbs::test
