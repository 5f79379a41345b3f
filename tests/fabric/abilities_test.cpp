// Checks each adapter against its row in support/abilities.cpp: a feature works, or fails cleanly.
// The suites that need an ability are not run on an adapter that lacks it.
#include <gtest/gtest.h>

#include "fabric/fixture/connection.hpp"
#include "support/abilities.hpp"
#include "support/log.hpp"

namespace ndverbs::test {
namespace {

TEST(Abilities, MessageWithoutAReceiveWaitsOrEndsTheConnection) {
  Pair pair;
  pair.client.post_receive(8, 0);
  pair.client.post_send("too early", 1);
  if (adapter_has(kLateReceives)) {
    EXPECT_TRUE(stays_empty(*pair.server.eq));
    pair.server.post_receive(9);
    EXPECT_EQ(await_success(*pair.server.rx).len, 9U);
    return;
  }
  await_event(*pair.client.eq, FI_SHUTDOWN);
  await_event(*pair.server.eq, FI_SHUTDOWN);
  EXPECT_EQ(next_completion(*pair.client.tx).op_context, context(1));
  expect_cancelled(*pair.client.rx, 0, 1);
}

TEST(Abilities, SharedReceivesAreOfferedOnlyWhereTheyOpen) {
  const bool has = adapter_has(kSharedReceives);
  EXPECT_EQ(getinfo_result([](fi_info& hints) { hints.ep_attr->rx_ctx_cnt = FI_SHARED_CONTEXT; }),
            has ? 0 : -FI_ENODATA);
  const Host host;
  EXPECT_EQ(host.info->domain_attr->max_ep_srx_ctx != 0, has);
  Fid<fid_ep> shared;
  EXPECT_EQ(fi_srx_context(host.domain.get(), host.info->rx_attr, Out(shared), nullptr),
            has ? 0 : -FI_EOPNOTSUPP);
}

TEST(Abilities, EveryAdapterOffersCopiedSends) {
  Pair pair({.hints = [](fi_info& hints) { hints.tx_attr->inject_size = 1; }});
  pair.server.post_receive(1);
  must(fi_inject(pair.client.ep.get(), "x", 1, 0));
  EXPECT_EQ(await_success(*pair.server.rx).len, 1U);
}

TEST(Abilities, RemoteCqDataIsOfferedOnlyWhereItWorks) {
  const bool has = adapter_has(kImmediates);
  EXPECT_EQ(getinfo_result([](fi_info& hints) {
              hints.mode = FI_RX_CQ_DATA;
              hints.domain_attr->cq_data_size = 4;
            }),
            has ? 0 : -FI_ENODATA);
  Pair pair({.hints = [](fi_info& hints) {
    with_rma(hints);
    hints.mode = FI_RX_CQ_DATA;
  }});
  EXPECT_EQ(pair.client.info->domain_attr->cq_data_size, has ? 4U : 0U);
  if (has) return;

  fid_ep* ep = pair.client.ep.get();
  const fi_rma_iov remote{};
  const fi_msg send{};
  const fi_msg_rma write{.rma_iov = &remote, .rma_iov_count = 1};
  const Log log([&] {
    EXPECT_EQ(fi_senddata(ep, nullptr, 0, nullptr, 1, 0, nullptr), -FI_EOPNOTSUPP);
    EXPECT_EQ(fi_injectdata(ep, nullptr, 0, 1, 0), -FI_EOPNOTSUPP);
    EXPECT_EQ(fi_sendmsg(ep, &send, FI_REMOTE_CQ_DATA), -FI_EOPNOTSUPP);
    EXPECT_EQ(fi_writedata(ep, nullptr, 0, nullptr, 1, 0, 0, 0, nullptr), -FI_EOPNOTSUPP);
    EXPECT_EQ(fi_inject_writedata(ep, nullptr, 0, 1, 0, 0, 0), -FI_EOPNOTSUPP);
    EXPECT_EQ(fi_writemsg(ep, &write, FI_REMOTE_CQ_DATA), -FI_EOPNOTSUPP);
  });
  EXPECT_TRUE(log.has_line({"<warn>", "immediate data"}));
  expect_delivery(pair.client, pair.server);
}

}  // namespace
}  // namespace ndverbs::test
