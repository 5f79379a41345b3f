// What registration checks, where a key works, and that no result goes beyond its buffer.
#include <gtest/gtest.h>

#include "support/card.hpp"
#include "support/child.hpp"
#include "support/log.hpp"
#include "support/pages.hpp"
#include "verbs/fixture/endpoint.hpp"

namespace ndverbs::test {
namespace {

int registration_error(ibv_pd* pd, const Pages& pages, int access) {
  const Owned<ibv_mr> region((ibv_reg_mr)(pd, pages.data(), pages.size(), access));
  return errno_of(region.get());
}

TEST(Registration, ChecksThePages) {
  const Listener listener;
  ibv_pd* pd = listener.id->pd;
  const Pages pages(3 * Pages::kSize);
  pages.make_read_only(Pages::kSize, Pages::kSize);
  EXPECT_EQ(registration_error(pd, pages, IBV_ACCESS_REMOTE_READ), 0);
  EXPECT_EQ(registration_error(pd, pages, IBV_ACCESS_LOCAL_WRITE), EFAULT);
  EXPECT_EQ(registration_error(pd, pages, kAllAccess), EFAULT);
  pages.take_away(Pages::kSize, Pages::kSize);
  EXPECT_EQ(registration_error(pd, pages, 0), EFAULT);
}

TEST(SoftMemory, RemoteKeyOfAnotherProtectionDomainFails) {
  for (const ibv_wr_opcode opcode : {IBV_WR_RDMA_WRITE, IBV_WR_RDMA_READ}) {
    Pair pair;
    const Owned<ibv_pd> other(made(ibv_alloc_pd(pair.server.id->verbs)));
    const Memory kept(*other, "secret", kAllAccess);
    must(pair.client.post(pair.client.request(opcode, "......", 1, &kept)));
    await_event(*pair.client.events, RDMA_CM_EVENT_DISCONNECTED);
    if (opcode == IBV_WR_RDMA_READ) {
      EXPECT_EQ(next_completion(*pair.client.sends).status, IBV_WC_REM_ACCESS_ERR);
    }
    EXPECT_EQ(kept.bytes, "secret");
    EXPECT_EQ(pair.client.memories[0].bytes, "......");
  }
}

TEST(SoftMemory, BadLocalBufferIsALocalError) {
  for (const ibv_wr_opcode opcode : {IBV_WR_SEND, IBV_WR_RDMA_WRITE, IBV_WR_RDMA_READ}) {
    for (const bool is_foreign : {false, true}) {
      Pair pair;
      const Owned<ibv_pd> other(made(ibv_alloc_pd(pair.client.id->verbs)));
      Memory foreign(*other, pattern(100), kAllAccess);
      pair.server.post_receive(200);
      ibv_send_wr work =
          pair.client.request(opcode, pattern(100), 1, &pair.server.memory(pattern(200)));
      if (is_foreign) {
        work.sg_list = &foreign.sge;
      } else {
        ++work.sg_list->length;
      }
      must(pair.client.post(work));
      EXPECT_EQ(next_completion(*pair.client.sends).status, IBV_WC_LOC_PROT_ERR)
          << opcode << " " << is_foreign;
    }
  }
}

TEST(OwnCard, WarnsOnceWhenASecondProtectionDomainRegistersForRemoteAccess) {
  if (delegated_to_child(on_card("plain"))) return;
  const Listener listener;
  const Owned<ibv_pd> other(made(ibv_alloc_pd(listener.id->verbs)));
  const Memory first(*listener.id->pd, "x", kAllAccess);
  const Log log([&] {
    const Memory second(*other, "x", kAllAccess);
    const Memory third(*other, "x", kAllAccess);
  });
  EXPECT_EQ(log.lines_with({"warn", "protection domain"}).size(), 1U);
}

TEST(OwnCard, ThatDropsImmediatesNeverReportsMoreThanAReceiveHolds) {
  if (delegated_to_child(on_card("written-with-immediates"))) return;
  for (const bool is_shared : {false, true}) {
    const Listener listener;
    ibv_srq_init_attr attributes{.attr = {4, 1}};
    const Owned<ibv_srq> shared(made(ibv_create_srq(listener.id->pd, &attributes)));
    End client(listener.host, listener.port());
    client.create_queue_pair();
    End server = establish(client, listener, kDefaultSizes, is_shared ? shared.get() : nullptr);
    for (const std::size_t capacity : {4096U, 4095U}) {
      ibv_recv_wr work{capacity, nullptr, &server.memory(pattern(capacity)).sge, 1};
      ibv_recv_wr* bad = nullptr;
      must(is_shared ? ibv_post_srq_recv(shared.get(), &work, &bad)
                     : ibv_post_recv(server.id->qp, &work, &bad));
      client.post_send("x");
      const ibv_wc entry = next_completion(*server.receives);
      EXPECT_EQ(entry.wr_id, capacity);
      EXPECT_EQ(entry.status, capacity == 4096 ? IBV_WC_SUCCESS : IBV_WC_LOC_LEN_ERR);
      EXPECT_LE(entry.byte_len, capacity);
    }
    await_event(*server.events, RDMA_CM_EVENT_DISCONNECTED);
  }
}

}  // namespace
}  // namespace ndverbs::test
