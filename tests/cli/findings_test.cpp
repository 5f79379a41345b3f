#include "cli/findings.hpp"

#include <gtest/gtest.h>

namespace ndverbs::cli {
namespace {

TEST(Report, LeavesOutPathsAndNamesAndKeepsTheRest) {
  const std::pair<const char*, const char*> cases[] = {
      {R"(skipped C:\Users\A Name\nd.dll: gone)", "skipped [a path]"},
      {"skipped /home/a name/nd.so", "skipped [a path]"},
      {"the rule 'A Name's PC' allows it from 192.0.2.0/24", "a rule allows it from 192.0.2.0/24"},
      {"through soft-Home 2, not soft-Home", "through the adapter, not the adapter"},
      {"Input/output error (ND_INTERNAL_ERROR)", "Input/output error (ND_INTERNAL_ERROR)"}};
  Output quiet(true);
  Findings findings(quiet, Findings::Kind::kReport);
  findings.hide("soft-Home");
  findings.hide("soft-Home 2");
  for (const auto& [text, shown] : cases) {
    findings.add("firewall", Verdict::kNote, text);
    EXPECT_EQ(findings.json().back()["detail"], shown);
  }
}

}  // namespace
}  // namespace ndverbs::cli
