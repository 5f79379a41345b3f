// The ranks of an MPI job choose their protocol from fi_info, so the answers must be ofi_rxm's.
#include <cstring>

#include "fabric/rdm/node.hpp"
#include "os/platform.hpp"

namespace ndverbs::test {
namespace {

constexpr std::uint64_t kOnlyOnRequest = FI_ATOMIC | FI_DIRECTED_RECV;

HintEdit rdm_and(const HintEdit& edit) {
  return [edit](fi_info& hints) {
    for_rdm(hints);
    edit(hints);
  };
}

TEST(RdmGetinfo, AnswersAsRxmDoes) {
  const Info info = local_info(rdm_and([](fi_info& hints) { hints.caps = FI_TAGGED; }));
  EXPECT_STREQ(info->fabric_attr->prov_name, "ndverbs");
  EXPECT_EQ(info->ep_attr->type, FI_EP_RDM);
  EXPECT_EQ(info->ep_attr->protocol, FI_PROTO_RXM);
  EXPECT_EQ(info->ep_attr->protocol_version, 1U);
  EXPECT_EQ(info->caps & (FI_TAGGED | FI_SEND | FI_RECV), FI_TAGGED | FI_SEND | FI_RECV);
  EXPECT_EQ(info->caps & (kOnlyOnRequest | FI_RMA), 0U);
  EXPECT_EQ(info->mode, 0U);
  EXPECT_EQ(info->tx_attr->size, 2048U);
  EXPECT_EQ(info->rx_attr->size, 2048U);
  EXPECT_EQ(info->tx_attr->iov_limit, 4U);
  EXPECT_EQ(info->rx_attr->iov_limit, 4U);
  EXPECT_EQ(info->tx_attr->rma_iov_limit, 1U);
  EXPECT_NE(info->tx_attr->msg_order & FI_ORDER_SAS, 0U);
  EXPECT_EQ(info->domain_attr->mr_mode, kBasicMrMode);
  EXPECT_EQ(info->domain_attr->cq_data_size, 4U);
  EXPECT_EQ(info->domain_attr->resource_mgmt, FI_RM_ENABLED);
  EXPECT_EQ(info->domain_attr->data_progress, FI_PROGRESS_MANUAL);
  EXPECT_EQ(info->domain_attr->max_ep_tx_ctx, 1U);

  const Info full = local_info(for_rdm);
  EXPECT_EQ(full->caps & kOnlyOnRequest, kOnlyOnRequest);
  EXPECT_EQ(full->tx_attr->msg_order & (FI_ORDER_RAW | FI_ORDER_WAW | FI_ORDER_SAW), 0U);
}

TEST(RdmGetinfo, RefusesWhatItLacks) {
  const std::vector<HintEdit> edits{
      [](fi_info& hints) { hints.caps |= FI_RMA_EVENT; },
      [](fi_info& hints) { hints.caps |= FI_FENCE; },
      [](fi_info& hints) { hints.tx_attr->msg_order = FI_ORDER_RAW; },
      [](fi_info& hints) { hints.tx_attr->iov_limit = 5; },
      [](fi_info& hints) { hints.tx_attr->inject_size = kEagerLimit + 1; },
      [](fi_info& hints) { hints.ep_attr->protocol = FI_PROTO_RXD; },
      [](fi_info& hints) { hints.domain_attr->max_ep_tx_ctx = 2; },
      [](fi_info& hints) { hints.domain_attr->mr_mode = FI_MR_LOCAL; }};
  for (std::size_t number = 0; number < edits.size(); ++number)
    EXPECT_EQ(getinfo_result(rdm_and(edits[number])), -FI_ENODATA) << "hint " << number;
}

TEST(RdmGetinfo, ServesIntelMpisFirstTwoCalls) {
  Info all;
  must(fi_getinfo(0, nullptr, nullptr, 0, nullptr, Out(all)));
  const fi_info* first = all.get();
  while (first != nullptr && first->ep_attr->type != FI_EP_RDM) first = first->next;
  ASSERT_NE(first, nullptr);
  constexpr std::uint64_t kUsed = FI_MSG | FI_TAGGED | FI_RMA | FI_MULTI_RECV;
  EXPECT_EQ(first->caps & (kUsed | kOnlyOnRequest), kUsed);

  const Info hints = make_hints(for_rdm);
  hints->caps = first->caps;
  hints->mode = FI_CONTEXT;
  hints->domain_attr->threading = FI_THREAD_DOMAIN;
  hints->domain_attr->control_progress = hints->domain_attr->data_progress = FI_PROGRESS_MANUAL;
  hints->domain_attr->resource_mgmt = FI_RM_ENABLED;
  hints->domain_attr->av_type = FI_AV_MAP;
  hints->tx_attr->msg_order = FI_ORDER_SAS;
  hints->tx_attr->op_flags = FI_DELIVERY_COMPLETE | FI_COMPLETION;
  Info info;
  must(fi_getinfo(FI_VERSION(1, 6), nullptr, nullptr, 0, hints.get(), Out(info)));
  EXPECT_EQ(info->ep_attr->protocol, FI_PROTO_RXM);
  EXPECT_EQ(info->caps & (kUsed | kOnlyOnRequest), kUsed);
  EXPECT_EQ(info->domain_attr->mr_mode, kBasicMrMode);
  EXPECT_EQ(info->domain_attr->av_type, FI_AV_MAP);
  EXPECT_EQ(info->domain_attr->threading, FI_THREAD_DOMAIN);
}

// On Linux these names are stock ofi_rxm's.
TEST(RdmGetinfo, AnswersToRxmsNamesOnWindows) {
  if (!os::kWindows) return;
  for (const char* name : {"verbs;ofi_rxm", "ndverbs;ofi_rxm"}) {
    const Nodes nodes({.hints = [name](fi_info& hints) {
      std::free(std::exchange(hints.fabric_attr->prov_name, strdup(name)));
    }});
    EXPECT_STREQ(nodes.a.info->fabric_attr->prov_name, name);
    deliver(nodes.a, nodes.b);
  }
}

}  // namespace
}  // namespace ndverbs::test
