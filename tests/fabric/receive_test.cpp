// Receives that cannot succeed.
#include <gtest/gtest.h>

#include "fabric/fixture/connection.hpp"
#include "support/card.hpp"
#include "support/child.hpp"
#include "support/log.hpp"

namespace ndverbs::test {
namespace {

TEST(Receive, CanBeRepostedUntilTheProgramHasReadACancellation) {
  Pair pair;
  Side& server = pair.server;
  Buffer& bytes = server.post_receive(8, 0);
  server.post_receive(8, 1);
  pair.client.post_send("last");
  await_success(*pair.client.tx);
  pair.client.ep.reset();
  await_event(*server.eq, FI_SHUTDOWN);
  const auto repost = [&] {
    return fi_recv(server.ep.get(), bytes.data(), 8, bytes.desc(), 0, context(2));
  };
  fi_cq_msg_entry entries[4];
  ASSERT_EQ(fi_cq_sread(server.rx.get(), entries, 4, nullptr, kTimeoutMs), 1);
  EXPECT_EQ(repost(), 0);
  expect_cancelled(*server.rx, 1, 2);
  EXPECT_EQ(repost(), -FI_ENOTCONN);
  EXPECT_EQ(fi_recvv(server.ep.get(), nullptr, nullptr, 0, 0, nullptr), -FI_ENOTCONN);
}

TEST(OwnCard, ThatDropsImmediatesWarnsOnlyOfAnOverrunAndNeverReportsMoreThanAReceiveHolds) {
  if (delegated_to_child(on_card("written-with-immediates"))) return;
  std::optional<Pair> pair;
  EXPECT_FALSE(Log([&] { pair.emplace(); }).has_line({"<warn>", "immediate data"}));
  // The first message of a connection takes another path than the rest.
  for (const std::size_t capacity : {4096U, 4095U}) {
    pair->server.post_receive(capacity, capacity);
    pair->client.post_send("x");
    fi_cq_err_entry entry{};
    const Log log([&] { entry = next_completion(*pair->server.rx); });
    EXPECT_EQ(log.lines_with({"<warn>", "immediate data"}).size(), capacity == 4096 ? 0U : 1U);
    EXPECT_EQ(entry.op_context, context(capacity));
    EXPECT_EQ(entry.err, capacity == 4096 ? 0 : FI_EIO);
    EXPECT_LE(entry.len, capacity);
  }
  await_event(*pair->server.eq, FI_SHUTDOWN);
}

void with_resource_management(fi_info& hints) { hints.domain_attr->resource_mgmt = FI_RM_ENABLED; }

TEST(Abilities, ResourceManagementIsOfferedOnlyByTheSoftwareAdapter) {
  const Info info = local_info();
  const bool software = std::string_view(info->domain_attr->name).starts_with("soft-");
  EXPECT_EQ(info->domain_attr->resource_mgmt, software ? FI_RM_ENABLED : FI_RM_DISABLED);
  EXPECT_EQ(getinfo_result(with_resource_management), software ? 0 : -FI_ENODATA);
}

TEST(OwnCard, OffersResourceManagementIfTheUserVouchesForIt) {
  Environment environment = on_card("plain");
  environment.emplace_back("NDVERBS_LATE_RECEIVES", "on");
  if (delegated_to_child(environment)) return;
  EXPECT_EQ(local_info(with_resource_management)->domain_attr->resource_mgmt, FI_RM_ENABLED);
}

}  // namespace
}  // namespace ndverbs::test
