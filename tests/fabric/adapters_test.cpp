// A machine with a card beside the software adapter. The card has 127.0.0.5, and is softnd inside.
#include <gtest/gtest.h>

#include <cstring>

#include "core/fake/behaviour.hpp"
#include "fabric/fixture/connection.hpp"
#include "os/module.hpp"
#include "support/child.hpp"
#include "support/log.hpp"
#include "support/profile_faults.hpp"
#include "support/tcp.hpp"

namespace ndverbs::test {
namespace {

bool is_on_a_card(const fi_info& info) {
  return std::string_view(info.domain_attr->name).starts_with("nd-");
}

struct Adapters : testing::Test {
  ScopedVariable named{"NDVERBS_PROVIDERS", os::packaged_library_path("ndfake")};
  ScopedVariable host{fake::kHostVariable, "5"};
};

TEST_F(Adapters, CardIsListedFirst) {
  Info all;
  must(fi_getinfo(kApiVersion, nullptr, nullptr, 0, make_hints().get(), Out(all)));
  EXPECT_TRUE(is_on_a_card(*all));
  EXPECT_EQ(host_port(all->src_addr).host, "127.0.0.5");
  EXPECT_FALSE(is_on_a_card(*all->next));
}

TEST_F(Adapters, AddressThatAppearsLaterIsFoundByTheNextGetinfo) {
  const Host open_meanwhile(local_info({}, "127.0.0.5"));
  EXPECT_FALSE(is_on_a_card(*local_info({}, "127.0.0.6")));
  const ScopedVariable changed(fake::kHostVariable, "6");
  EXPECT_TRUE(is_on_a_card(*local_info({}, "127.0.0.6")));
}

TEST_F(Adapters, WildcardListenerCoversEveryAdapter) {
  const Listener listener(local_info({}, "::"));
  for (const std::string address : {"127.0.0.5", "127.0.0.1", "::1"}) {
    Side client(HostPort{address, listener.address().port});
    Side server = establish(client, listener);
    EXPECT_EQ(is_on_a_card(*server.info), address == "127.0.0.5");
    expect_delivery(client, server);
  }
}

TEST_F(Adapters, RequestFromAnotherAdapterFailsToAcceptAndIsKept) {
  const Listener listener(local_info({}, "127.0.0.5"));
  Side client(listener.address());
  client.connect();
  Event request = listener.next_request();
  Host software(local_info({}, "127.0.0.1"));
  const Fid<fid_ep> misplaced = software.open_endpoint(*request.info);
  const Log log([&] { EXPECT_EQ(fi_accept(misplaced.get(), nullptr, 0), -FI_EINVAL); });
  EXPECT_TRUE(log.has_one_warning({"127.0.0.5", "soft-"}));
  Side server(std::move(request.info));
  server.accept();
  await_event(*client.eq, FI_CONNECTED);
}

Log log_of_rejected_connect() {
  const TcpSocket reserved = TcpSocket::bound();
  Side client(HostPort{"127.0.0.1", reserved.port()});
  return Log([&] {
    client.connect();
    EXPECT_EQ(next_event(*client.eq).error, FI_ECONNREFUSED);
  });
}

TEST_F(Adapters, FailedConnectNamesTheProtocolOnlyOnTheSoftwareAdapter) {
  EXPECT_TRUE(log_of_rejected_connect().has_line({"<warn>", "software", "iWARP"}));
  const ScopedVariable on_loopback(fake::kHostVariable, "1");
  EXPECT_FALSE(log_of_rejected_connect().has_line({"software"}));
}

TEST_F(Adapters, OpeningSoftwareUnaskedWarnsOnceByDefault) {
  // Stock libfabric writes nothing unless a level is set. Ours, on Windows, writes warnings.
  if (delegated_to_child({{"FI_LOG_LEVEL", os::kWindows ? "" : "warn"}})) return;
  const auto warnings_for = [](const char* address) {
    return Log([&] { const Host opened(local_info({}, address)); })
        .lines_with({"software", address})
        .size();
  };
  EXPECT_EQ(warnings_for("127.0.0.5"), 0U);
  {
    const ScopedVariable asked("NDVERBS_SOFT", "iwarp");
    EXPECT_EQ(warnings_for("127.0.0.1"), 0U);
  }
  EXPECT_EQ(warnings_for("127.0.0.1"), 1U);
  EXPECT_EQ(warnings_for("127.0.0.1"), 0U);
}

TEST(RemovedAdapter, ReachesEachEndpointAndTheListener) {
  if (delegated_to_child({{"NDVERBS_PROVIDERS", os::packaged_library_path("ndprofile")},
                          {"NDVERBS_TEST_PROFILE", "plain"}})) {
    return;
  }
  Pair pair;
  pair.client.post_receive(8);
  const ProfileFault fault(ProfileFault::kAtOnce, true);
  EXPECT_EQ(next_completion(*pair.client.rx).prov_errno, spi::kDeviceRemoved);
  await_event(*pair.client.eq, FI_SHUTDOWN);
  await_event(*pair.server.eq, FI_SHUTDOWN);
  EXPECT_EQ(next_event(*pair.listener.eq).error, FI_ENODEV);
}

}  // namespace
}  // namespace ndverbs::test
