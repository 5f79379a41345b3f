// FI_WAIT_FD: a descriptor on Linux and a socket on Windows.
#include <gtest/gtest.h>

#include <array>

#include "fabric/fixture/connection.hpp"
#include "support/tcp.hpp"

namespace ndverbs::test {
namespace {

const Options kWaitFd{.wait = FI_WAIT_FD};

os::SocketHandle wait_object_of(fid& queue) {
  int descriptor = -1;
  must(fi_control(&queue, FI_GETWAIT, &descriptor));
  return descriptor;
}

int try_wait(fid_fabric& fabric, fid& queue) {
  fid* queues = &queue;
  return fi_trywait(&fabric, &queues, 1);
}

// The loop of fi_poll(3). A wake-up with nothing to read is allowed; a lost one is not.
void wait_until(fid_fabric& fabric, fid& queue, os::SocketHandle descriptor,
                const std::function<ssize_t()>& read) {
  ssize_t result = 0;
  while ((result = read()) == -FI_EAGAIN) {
    if (try_wait(fabric, queue) == 0) {
      ASSERT_TRUE(becomes_readable(descriptor, kTimeoutMs));
    }
  }
  ASSERT_GT(result, 0);
}

TEST(WaitObject, CompletionQueueWakesForEveryMessage) {
  Pair pair(kWaitFd);
  fid_cq& queue = *pair.server.rx;
  const os::SocketHandle descriptor = wait_object_of(queue.fid);
  fi_cq_msg_entry entry{};
  for (std::size_t number = 0; number < 100; ++number) {
    pair.server.post_receive(8, number);
    pair.client.post_send("ping");
    wait_until(*pair.server.fabric, queue.fid, descriptor,
               [&] { return fi_cq_read(&queue, &entry, 1); });
    ASSERT_EQ(entry.op_context, context(number));
  }
}

TEST(WaitObject, CompletionQueueIsQuietUntilThereIsAnEntry) {
  Pair pair(kWaitFd);
  fid& queue = pair.server.rx->fid;
  const os::SocketHandle descriptor = wait_object_of(queue);
  for (int round = 0; round < 2; ++round) {
    pair.server.post_receive(8);
    while (try_wait(*pair.server.fabric, queue) != 0 || becomes_readable(descriptor, kQuietMs)) {
      // Some adapters wake with nothing to show, but not for ever.
    }
    pair.client.post_send("ping");
    EXPECT_TRUE(becomes_readable(descriptor, kTimeoutMs));  // With no call in between.
    while (try_wait(*pair.server.fabric, queue) != -FI_EAGAIN) {
    }
    await_success(*pair.server.rx);
  }
}

TEST(WaitObject, SignalIsSeenWhetherItComesBeforeOrAfterTrywait) {
  const Host host(local_info(), kWaitFd);
  const os::SocketHandle descriptor = wait_object_of(host.tx->fid);
  must(fi_cq_signal(host.tx.get()));
  EXPECT_EQ(try_wait(*host.fabric, host.tx->fid), -FI_EAGAIN);
  must(try_wait(*host.fabric, host.tx->fid));
  must(fi_cq_signal(host.tx.get()));
  EXPECT_TRUE(becomes_readable(descriptor, kTimeoutMs));
}

TEST(WaitObject, CloseWakesTheCompletionQueue) {
  Side side(local_info(), kWaitFd);
  const os::SocketHandle descriptor = wait_object_of(side.rx->fid);
  must(fi_enable(side.ep.get()));
  side.post_receive(8);
  must(try_wait(*side.fabric, side.rx->fid));
  side.ep.reset();
  EXPECT_TRUE(becomes_readable(descriptor, kTimeoutMs));
  EXPECT_EQ(try_wait(*side.fabric, side.rx->fid), -FI_EAGAIN);
}

TEST(WaitObject, EventQueueIsReadableWhileItHasAnEvent) {
  const Listener listener(local_info(), kWaitFd);
  fid& queue = listener.eq->fid;
  const os::SocketHandle descriptor = wait_object_of(queue);
  for (int round = 0; round < 2; ++round) {
    must(try_wait(*listener.fabric, queue));
    EXPECT_FALSE(becomes_readable(descriptor, 0));
    Side client(listener.address());
    client.connect();
    EXPECT_TRUE(becomes_readable(descriptor, kTimeoutMs));
    EXPECT_EQ(try_wait(*listener.fabric, queue), -FI_EAGAIN);
    must(fi_reject(listener.pep.get(), listener.next_request().info->handle, nullptr, 0));
  }
}

TEST(WaitObject, TrywaitLooksAtEveryQueueThatItIsGiven) {
  const Host host(local_info(), kWaitFd);
  std::array<fid*, 3> queues{&host.tx->fid, &host.rx->fid, &host.eq->fid};
  EXPECT_EQ(fi_trywait(host.fabric.get(), queues.data(), queues.size()), 0);
  const fi_eq_entry entry{};
  fi_eq_write(host.eq.get(), FI_NOTIFY, &entry, sizeof entry, 0);
  EXPECT_EQ(fi_trywait(host.fabric.get(), queues.data(), queues.size()), -FI_EAGAIN);
  EXPECT_EQ(try_wait(*host.fabric, host.domain->fid), -FI_EINVAL);
}

TEST(WaitObject, UnspecifiedMeansADescriptorAndNoneMeansNone) {
  const Host waits;
  fi_wait_obj kind = FI_WAIT_NONE;
  must(fi_control(&waits.rx->fid, FI_GETWAITOBJ, &kind));
  EXPECT_EQ(kind, FI_WAIT_FD);
  EXPECT_NE(wait_object_of(waits.eq->fid), wait_object_of(waits.rx->fid));
  const Host polls(local_info(), {.wait = FI_WAIT_NONE});
  int descriptor = 0;
  EXPECT_EQ(fi_control(&polls.rx->fid, FI_GETWAIT, &descriptor), -FI_ENODATA);
}

}  // namespace
}  // namespace ndverbs::test
