// Which ids may have which ports.
#include <gtest/gtest.h>

#include "verbs/fixture/endpoint.hpp"

namespace ndverbs::test {
namespace {

struct Ports : testing::Test {
  Owned<rdma_cm_id> new_id(int reuse = 0) const {
    Owned<rdma_cm_id> id = create_id(events.get());
    must(set_reuse(*id, reuse));
    return id;
  }

  static int set_reuse(rdma_cm_id& id, int reuse) {
    return rdma_set_option(&id, RDMA_OPTION_ID, RDMA_OPTION_ID_REUSEADDR, &reuse, sizeof reuse);
  }

  static int bind_to(rdma_cm_id& id, std::uint16_t port, const char* host = "127.0.0.1") {
    return rdma_bind_addr(&id, resolve(host, port, RAI_PASSIVE)->ai_src_addr);
  }

  static int resolve_from(rdma_cm_id& id, std::uint16_t port) {
    return rdma_resolve_addr(&id, resolve("127.0.0.1", port, RAI_PASSIVE)->ai_src_addr,
                             resolve("127.0.0.1", 7471)->ai_dst_addr, kTimeoutMs);
  }

  static std::uint16_t port_of(rdma_cm_id& id) { return ntohs(rdma_get_src_port(&id)); }

  Owned<rdma_event_channel> events{made(rdma_create_event_channel())};
};

TEST_F(Ports, OfAConnectionOrAListenerAreNoOtherIdsSource) {
  const Pair pair;
  for (const std::uint16_t taken : {port_of(*pair.client.id), pair.listener.port()}) {
    for (const int reuse : {0, 1}) {
      EXPECT_EQ(errno_of(resolve_from(*new_id(reuse), taken)), EADDRINUSE);
      EXPECT_EQ(errno_of(bind_to(*new_id(reuse), taken)), EADDRINUSE);
      EXPECT_EQ(errno_of(bind_to(*new_id(reuse), taken, "0.0.0.0")), EADDRINUSE);
    }
  }
}

TEST_F(Ports, AreFreeOnceTheirIdIsDestroyed) {
  Owned<rdma_cm_id> first = new_id();
  must(bind_to(*first, 0));
  const std::uint16_t port = port_of(*first);
  const Owned<rdma_cm_id> second = new_id();
  EXPECT_EQ(errno_of(resolve_from(*second, port)), EADDRINUSE);
  first.reset();
  EXPECT_EQ(resolve_from(*second, port), 0);
}

TEST_F(Ports, AreSharedByIdsThatAllAskButNotByAListener) {
  const Owned<rdma_cm_id> first = new_id(1);
  must(bind_to(*first, 0));
  const std::uint16_t port = port_of(*first);
  Owned<rdma_cm_id> second = new_id(1);
  EXPECT_EQ(bind_to(*second, port), 0);
  EXPECT_EQ(resolve_from(*new_id(1), port), 0);
  EXPECT_EQ(errno_of(bind_to(*new_id(), port)), EADDRINUSE);
  EXPECT_EQ(errno_of(set_reuse(*first, 0)), EINVAL);
  EXPECT_EQ(errno_of(rdma_listen(first.get(), 1)), EADDRINUSE);

  second.reset();
  ASSERT_EQ(rdma_listen(first.get(), 1), 0);
  EXPECT_EQ(errno_of(bind_to(*new_id(1), port)), EADDRINUSE);
  End client("127.0.0.1", port);
  client.create_queue_pair();
  must(rdma_connect(client.id.get(), nullptr));
  const End server(await_event(*events, RDMA_CM_EVENT_CONNECT_REQUEST));
}

}  // namespace
}  // namespace ndverbs::test
