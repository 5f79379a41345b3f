#include "os/address.hpp"

#include <gtest/gtest.h>

#include <algorithm>

namespace ndverbs::os {
namespace {

SocketAddress parsed(const char* host, const char* port = "80") {
  std::string error;
  return resolve({.node = host, .service = port, .numeric = true}, error).at(0);
}

TEST(Address, IsWrittenAsPeopleWriteIt) {
  EXPECT_EQ(parsed("192.0.2.1").text(), "192.0.2.1:80");
  EXPECT_EQ(parsed("2001:db8::1").with_port(65535).text(), "[2001:db8::1]:65535");
  EXPECT_EQ(parsed("::ffff:192.0.2.1").text(), "192.0.2.1:80");
  EXPECT_EQ(SocketAddress::wildcard(AF_INET6).text(), "[::]:0");
}

TEST(Address, ComparesWholeAddresses) {
  EXPECT_TRUE(parsed("10.0.0.1", "1").same_host(parsed("10.0.0.1", "2")));
  EXPECT_FALSE(parsed("10.0.0.1", "1") == parsed("10.0.0.1", "2"));
  EXPECT_FALSE(parsed("10.0.0.1").same_host(parsed("10.0.0.12")));
  EXPECT_FALSE(parsed("0.0.0.0").same_host(parsed("::")));
}

TEST(Address, KnowsItsKind) {
  EXPECT_TRUE(parsed("127.9.9.9").is_loopback());
  EXPECT_TRUE(parsed("::1").is_loopback());
  EXPECT_FALSE(parsed("::1").is_wildcard());
  EXPECT_TRUE(parsed("0.0.0.0").is_wildcard());
  EXPECT_TRUE(parsed("fe80::1").is_link_local());
  EXPECT_FALSE(parsed("169.253.0.1").is_link_local());
}

TEST(Address, RefusesShortAndForeignStructures) {
  const SocketAddress ipv6 = parsed("2001:db8::1");
  EXPECT_EQ(SocketAddress::from(ipv6.get(), ipv6.size()), ipv6);
  EXPECT_FALSE(SocketAddress::from(ipv6.get(), sizeof(sockaddr_in)));
  EXPECT_FALSE(SocketAddress::from(nullptr, sizeof(sockaddr_in)));
  const sockaddr_storage unspecified{};
  EXPECT_FALSE(SocketAddress::from(&unspecified, sizeof unspecified));
}

TEST(Address, BadNameOrPortGivesAReason) {
  // The system's resolver would take port 65536 for 0, and 70000 for 4464.
  for (const auto& [host, port] : {std::pair{"1.2.3.4.5", "80"},
                                   {"127.0.0.1", "65536"},
                                   {"127.0.0.1", "70000"},
                                   {"127.0.0.1", "-1"}}) {
    std::string error;
    EXPECT_TRUE(resolve({.node = host, .service = port, .numeric = true}, error).empty())
        << host << " " << port;
    EXPECT_NE(error, "");
  }
}

TEST(Address, LoopbackIsLocalAndRoutesToItself) {
  const SocketAddress loopback = parsed("127.0.0.1", "0");
  EXPECT_EQ(route_source(loopback), loopback);
  const auto locals = local_addresses();
  const auto found = std::ranges::find(locals, loopback, &LocalAddress::address);
  ASSERT_NE(found, locals.end());
  EXPECT_EQ(found->link, LinkKind::kLoopback);
  EXPECT_GE(found->mtu, 1500U);
}

}  // namespace
}  // namespace ndverbs::os
