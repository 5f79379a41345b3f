#include <gtest/gtest.h>

#include "cli/firewall_check.hpp"

namespace ndverbs::cli {
namespace {

constexpr std::uint32_t kPrivate = 2;
constexpr std::uint32_t kPublic = 4;
constexpr int kUdp = 17;

Json finding_for(const os::Firewall& firewall, bool is_roce = true) {
  Output quiet(true);
  Findings findings(quiet);
  check_firewall(firewall, {is_roce, "192.0.2.2", "C:\\ndverbs.exe"}, findings);
  return findings.json().back();
}

std::string verdict_with(std::vector<os::Firewall::Rule> rules) {
  return finding_for({{{"public", kPublic}}, std::move(rules)})["verdict"];
}

TEST(Firewall, ThatIsClosedGetsTheExactRule) {
  const os::Firewall closed{{{"public", kPublic}}};
  EXPECT_EQ(finding_for(closed)["verdict"], "warn");
  EXPECT_EQ(finding_for(closed)["advice"],
            "as an administrator, run: netsh advfirewall firewall add rule name=\"ndverbs RoCE\" "
            "dir=in action=allow protocol=UDP localport=4791 remoteip=192.0.2.2");
  const Json iwarp = finding_for(closed, false);
  EXPECT_EQ(iwarp["verdict"], "note");
  EXPECT_NE(iwarp["advice"].get<std::string>().find("TCP localport=7174"), std::string::npos);
  EXPECT_EQ(finding_for({.error = "the service is stopped"})["verdict"], "skip");
}

TEST(Firewall, IsOpenOnlyByARuleForOurPortProtocolAndProfile) {
  const os::Firewall::Rule open{"open", true, kPublic, kUdp, "53,4000-5000"};
  EXPECT_EQ(verdict_with({open}), "pass");
  EXPECT_EQ(verdict_with({{"exact", true, kPublic, kUdp, "4791"}}), "pass");
  EXPECT_EQ(verdict_with({{"port", true, kPublic, kUdp, "47910,479,RPC"}}), "warn");
  EXPECT_EQ(verdict_with({{"protocol", true, kPublic, 6, "4791"}}), "warn");
  EXPECT_EQ(verdict_with({{"profile", true, kPrivate, kUdp, "4791"}}), "warn");
  EXPECT_EQ(verdict_with({{"Store app", true, kPublic, 256, ""}}), "warn");
  EXPECT_EQ(verdict_with({{"only us", true, kPublic, kUdp, "*", "c:\\ndverbs.exe"}}), "warn");
  EXPECT_EQ(verdict_with({open, {"prompt", false, kPublic, kUdp, "*", "c:\\ndverbs.exe"}}), "warn");
  EXPECT_EQ(verdict_with({open, {"other", false, kPublic, kUdp, "*", "c:\\other.exe"}}), "pass");
  EXPECT_EQ(finding_for({{{"public", kPublic, true, false, true}}, {open}})["verdict"], "warn");
  EXPECT_EQ(finding_for({{{"public", kPublic, false}}})["verdict"], "pass");
  EXPECT_EQ(finding_for({{{"public", kPublic, true, true}}})["verdict"], "pass");
}

TEST(Firewall, DoesNotPassWhereAPeerMayStillBeKeptOut) {
  const os::Firewall::Rule open{"open", true, kPublic, kUdp, "4791"};
  EXPECT_EQ(verdict_with({open, {"no UDP", false, kPublic, kUdp, "*"}}), "warn");
  EXPECT_EQ(verdict_with({{"one peer", true, kPublic, kUdp, "4791", "", "192.0.2.9"}}), "note");
  const os::Firewall only_tcp{{{"public", kPublic}}, {{"serve", true, kPublic, 6, "7174"}}};
  EXPECT_EQ(finding_for(only_tcp, false)["detail"],
            "on public networks inbound UDP 3935 is closed");
}

}  // namespace
}  // namespace ndverbs::cli
