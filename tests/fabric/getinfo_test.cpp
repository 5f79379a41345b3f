#include <gtest/gtest.h>

#include <cstring>

#include "fabric/fixture/connection.hpp"
#include "os/platform.hpp"
#include "support/child.hpp"
#include "support/log.hpp"

namespace ndverbs::test {
namespace {

TEST(Getinfo, HasTheAttributesOfLinuxVerbs) {
  const Info info = local_info();
  EXPECT_STREQ(info->fabric_attr->prov_name, "ndverbs");
  EXPECT_EQ(info->ep_attr->type, FI_EP_MSG);
  EXPECT_EQ(info->ep_attr->protocol_version, 1U);
  EXPECT_EQ(info->ep_attr->msg_prefix_size, 0U);
  EXPECT_GE(info->ep_attr->max_msg_size, 1U << 30U);
  EXPECT_EQ(info->mode, 0U);
  EXPECT_EQ(info->caps & (FI_MSG | FI_SEND | FI_RECV), FI_MSG | FI_SEND | FI_RECV);
  EXPECT_EQ(info->caps & (FI_TAGGED | FI_ATOMIC | FI_MULTI_RECV), 0U);

  const fi_domain_attr& domain = *info->domain_attr;
  EXPECT_EQ(domain.mr_mode, kVerbsMrMode);
  EXPECT_EQ(domain.mr_key_size, 4U);
  EXPECT_EQ(domain.mr_iov_limit, 1U);
  EXPECT_EQ(domain.threading, FI_THREAD_SAFE);
  EXPECT_EQ(domain.control_progress, FI_PROGRESS_AUTO);
  EXPECT_EQ(domain.data_progress, FI_PROGRESS_AUTO);
  EXPECT_EQ(domain.max_err_data, 255U);
  EXPECT_EQ(domain.cq_data_size, 0U);  // The hints did not accept FI_RX_CQ_DATA.

  constexpr std::uint64_t kOrder = FI_ORDER_RAR | FI_ORDER_RAW | FI_ORDER_RAS | FI_ORDER_WAW |
                                   FI_ORDER_WAS | FI_ORDER_SAW | FI_ORDER_SAS;
  EXPECT_EQ(info->tx_attr->msg_order & kOrder, kOrder);
  EXPECT_EQ(info->rx_attr->msg_order & kOrder, kOrder);
  EXPECT_EQ(info->tx_attr->msg_order & (FI_ORDER_WAR | FI_ORDER_SAR), 0U);
}

TEST(SoftIwarp, IsNamedAsOnLinuxAndMarkedAsSoftware) {
  const Info info = local_info();
  EXPECT_EQ(info->ep_attr->protocol, FI_PROTO_IWARP);
  EXPECT_STREQ(info->fabric_attr->name, "Ethernet-iWARP");
  EXPECT_TRUE(std::string_view(info->domain_attr->name).starts_with("soft-"))
      << info->domain_attr->name;
}

TEST(Getinfo, WithoutHintsListsUsableEntries) {
  Info all;
  must(fi_getinfo(kApiVersion, nullptr, nullptr, 0, nullptr, Out(all)));
  int ours = 0;
  for (const fi_info* entry = all.get(); entry != nullptr; entry = entry->next) {
    if (std::string_view(entry->fabric_attr->prov_name) == "ndverbs") {
      const Host opens{Info(fi_dupinfo(entry))};
      ++ours;
    }
  }
  EXPECT_GT(ours, 0);
}

TEST(Getinfo, SourceFlagGivesALocalAddress) {
  const Info info = local_info({}, "127.0.0.1", "4321");
  EXPECT_EQ(info->addr_format, FI_SOCKADDR_IN);
  EXPECT_EQ(info->src_addrlen, sizeof(sockaddr_in));
  EXPECT_EQ(host_port(info->src_addr), (HostPort{"127.0.0.1", "4321"}));
  EXPECT_EQ(info->dest_addr, nullptr);
}

TEST(Getinfo, PeerAddressGetsTheSourceThatReachesIt) {
  for (const std::string host : {"127.0.0.1", "::1"}) {
    const Info info = peer_info(host, "4321");
    const bool is_ipv6 = host == "::1";
    EXPECT_EQ(info->addr_format, is_ipv6 ? FI_SOCKADDR_IN6 : FI_SOCKADDR_IN);
    EXPECT_EQ(info->dest_addrlen, is_ipv6 ? sizeof(sockaddr_in6) : sizeof(sockaddr_in));
    EXPECT_EQ(host_port(info->dest_addr), (HostPort{host, "4321"}));
    EXPECT_EQ(host_port(info->src_addr), (HostPort{host, "0"}));
  }
}

TEST(Getinfo, ResolvesNamesInTheFamilyOfTheHints) {
  const Info info =
      peer_info("localhost", "4321", [](fi_info& hints) { hints.addr_format = FI_SOCKADDR_IN; });
  for (const fi_info* entry = info.get(); entry != nullptr; entry = entry->next) {
    EXPECT_EQ(host_port(entry->dest_addr), (HostPort{"127.0.0.1", "4321"}));
  }
}

TEST(Getinfo, TakesAddressesInLibfabricsOwnSpelling) {
  Info info;
  must(fi_getinfo(kApiVersion, "fi_sockaddr_in://127.0.0.1:4321", nullptr, 0, make_hints().get(),
                  Out(info)));
  EXPECT_EQ(host_port(info->dest_addr), (HostPort{"127.0.0.1", "4321"}));
}

TEST(Getinfo, TakesAddressesFromTheHints) {
  const Info hints = peer_info("127.0.0.1", "4321");
  Info info;
  must(fi_getinfo(kApiVersion, nullptr, nullptr, 0, hints.get(), Out(info)));
  EXPECT_EQ(host_port(info->dest_addr), host_port(hints->dest_addr));
  EXPECT_EQ(host_port(info->src_addr), host_port(hints->src_addr));
  EXPECT_STREQ(info->domain_attr->name, hints->domain_attr->name);
}

TEST(Getinfo, ServiceAloneGivesTheWildcard) {
  EXPECT_EQ(host_port(local_info({}, "", "4321")->src_addr), (HostPort{"0.0.0.0", "4321"}));
  const Info ipv6 =
      local_info([](fi_info& hints) { hints.addr_format = FI_SOCKADDR_IN6; }, "", "4321");
  EXPECT_EQ(host_port(ipv6->src_addr), (HostPort{"::", "4321"}));
}

TEST(Getinfo, NamesAnAddressThatNoAdapterHasAndTheUsableOnes) {
  Info info;
  const Log log([&] {
    EXPECT_EQ(
        fi_getinfo(kApiVersion, "203.0.113.77", "0", FI_SOURCE, make_hints().get(), Out(info)),
        -FI_ENODATA);
  });
  EXPECT_TRUE(log.has_line({"203.0.113.77", "127.0.0.1"}));
}

TEST(Getinfo, NamesAMalformedAddressOrPort) {
  for (const HostPort& bad :
       {HostPort{"127.0.0.1.9", "1"}, {"127.0.0.1", "65536"}, {"127.0.0.1", "no-such-port"}}) {
    Info info;
    const Log log([&] {
      EXPECT_EQ(fi_getinfo(kApiVersion, bad.host.c_str(), bad.port.c_str(), FI_NUMERICHOST,
                           make_hints().get(), Out(info)),
                -FI_ENODATA);
    });
    EXPECT_TRUE(log.has_line({bad.host, bad.port}));
  }
}

TEST(Getinfo, NamesTheUnsupportedHint) {
  constexpr std::size_t kHuge = std::size_t{1} << 40U;  // This would be 0 if cut to ND's 32 bits.
  const std::vector<std::pair<const char*, HintEdit>> unsupported = {
      {"caps", [](fi_info& hints) { hints.caps |= FI_TAGGED; }},
      {"caps", [](fi_info& hints) { hints.caps |= FI_ATOMIC; }},
      {"caps", [](fi_info& hints) { hints.caps |= FI_MULTI_RECV; }},
      {"addr_format", [](fi_info& hints) { hints.addr_format = FI_SOCKADDR_IB; }},
      {"type", [](fi_info& hints) { hints.ep_attr->type = FI_EP_DGRAM; }},
      {"protocol", [](fi_info& hints) { hints.ep_attr->protocol = FI_PROTO_UDP; }},
      {"max_msg_size", [](fi_info& hints) { hints.ep_attr->max_msg_size = kHuge; }},
      {"tx_ctx_cnt", [](fi_info& hints) { hints.ep_attr->tx_ctx_cnt = 2; }},
      {"rx_ctx_cnt", [](fi_info& hints) { hints.ep_attr->rx_ctx_cnt = 2; }},
      {"auth_key_size", [](fi_info& hints) { hints.ep_attr->auth_key_size = 8; }},
      {"mr_mode", [](fi_info& hints) { hints.domain_attr->mr_mode &= ~FI_MR_LOCAL; }},
      {"mr_mode", [](fi_info& hints) { hints.domain_attr->mr_mode = FI_MR_SCALABLE; }},
      {"FI_LOCAL_MR", [](fi_info& hints) { hints.domain_attr->mr_mode = FI_MR_BASIC; }},
      {"FI_MR_BASIC", [](fi_info& hints) { hints.domain_attr->mr_mode |= FI_MR_BASIC; }},
      {"0xffffffff", [](fi_info& hints) { hints.domain_attr->mr_mode = ~0; }},
      {"mr_iov_limit", [](fi_info& hints) { hints.domain_attr->mr_iov_limit = 2; }},
      {"cq_data_size", [](fi_info& hints) { hints.domain_attr->cq_data_size = 8; }},
      {"name", [](fi_info& hints) { hints.domain_attr->name = strdup("mlx9_9"); }},
      {"name", [](fi_info& hints) { hints.fabric_attr->name = strdup("Token-Ring"); }},
      {"size", [](fi_info& hints) { hints.tx_attr->size = kHuge; }},
      {"size", [](fi_info& hints) { hints.rx_attr->size = kHuge; }},
      {"iov_limit", [](fi_info& hints) { hints.tx_attr->iov_limit = kHuge; }},
      {"iov_limit", [](fi_info& hints) { hints.rx_attr->iov_limit = kHuge; }},
      {"inject_size", [](fi_info& hints) { hints.tx_attr->inject_size = kHuge; }},
      {"rma_iov_limit", [](fi_info& hints) { hints.tx_attr->rma_iov_limit = 2; }},
      {"msg_order", [](fi_info& hints) { hints.tx_attr->msg_order = FI_ORDER_WAR; }},
      {"op_flags", [](fi_info& hints) { hints.tx_attr->op_flags = FI_MATCH_COMPLETE; }},
      {"op_flags", [](fi_info& hints) { hints.rx_attr->op_flags = FI_MULTI_RECV; }},
  };
  for (std::size_t row = 0; row < unsupported.size(); ++row) {
    SCOPED_TRACE("row " + std::to_string(row) + ", " + unsupported[row].first);
    const Log log([&] { EXPECT_EQ(getinfo_result(unsupported[row].second), -FI_ENODATA); });
    EXPECT_TRUE(log.has_line({"ndverbs", unsupported[row].first}));
  }
}

TEST(Getinfo, GrantsWeakerModels) {
  const Info info = local_info([](fi_info& hints) {
    hints.mode = FI_CONTEXT | FI_CONTEXT2 | FI_MSG_PREFIX;
    hints.domain_attr->threading = FI_THREAD_DOMAIN;
    hints.domain_attr->data_progress = FI_PROGRESS_MANUAL;
    hints.domain_attr->resource_mgmt = FI_RM_DISABLED;
    hints.domain_attr->mr_mode |= FI_MR_ENDPOINT | FI_MR_RAW;
  });
  EXPECT_EQ(info->mode, 0U);
  EXPECT_EQ(info->domain_attr->threading, FI_THREAD_DOMAIN);
  EXPECT_EQ(info->domain_attr->mr_mode, kVerbsMrMode);
}

TEST(Getinfo, ServesProgramsThatAskForBasicRegistration) {
  const Info hints = make_hints([](fi_info& old) {
    old.mode = FI_LOCAL_MR;
    old.domain_attr->mr_mode = FI_MR_BASIC;
  });
  for (const std::uint32_t version : {FI_VERSION(1, 4), FI_VERSION(1, 17)}) {
    Info info;
    must(fi_getinfo(version, loopback().c_str(), "0", FI_SOURCE, hints.get(), Out(info)));
    EXPECT_EQ(info->domain_attr->mr_mode, FI_MR_BASIC);
    EXPECT_EQ(info->mode, FI_LOCAL_MR);
  }
}

TEST(Getinfo, OldModeBitServesWhereMrModeIsUnspecified) {
  const Info info = local_info([](fi_info& hints) {
    with_rma(hints);
    hints.mode = FI_LOCAL_MR;
    hints.domain_attr->mr_mode = FI_MR_UNSPEC;
  });
  EXPECT_EQ(info->mode, FI_LOCAL_MR);
  EXPECT_EQ(info->domain_attr->mr_mode, kVerbsMrMode);
  EXPECT_NE(info->caps & FI_REMOTE_WRITE, 0U);
}

TEST(Getinfo, OldModeBitDoesNotStandInForLocalRegistration) {
  const Info hints = make_hints([](fi_info& mixed) {
    mixed.mode = FI_LOCAL_MR;
    mixed.domain_attr->mr_mode = FI_MR_VIRT_ADDR | FI_MR_ALLOCATED | FI_MR_PROV_KEY;
  });
  Info info;
  EXPECT_EQ(fi_getinfo(FI_VERSION(1, 17), nullptr, nullptr, 0, hints.get(), Out(info)),
            -FI_ENODATA);
}

TEST(Getinfo, TakesHintsWithoutAttributeBlocks) {
  fi_fabric_attr fabric{};
  std::string name = "ndverbs";
  fabric.prov_name = name.data();
  fi_info hints{};
  hints.fabric_attr = &fabric;
  hints.mode = ~0ULL;
  Info info;
  EXPECT_EQ(fi_getinfo(kApiVersion, loopback().c_str(), "0", FI_SOURCE, &hints, Out(info)), 0);
}

TEST(Getinfo, FindsNothingWithTheSoftwareAdapterOff) {
  if (delegated_to_child({{"NDVERBS_SOFT", "off"}})) {
    return;
  }
  EXPECT_EQ(getinfo_result({}), -FI_ENODATA);
}

}  // namespace
}  // namespace ndverbs::test
