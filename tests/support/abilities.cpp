#include "support/abilities.hpp"

#include <map>

#include "os/environment.hpp"

namespace ndverbs::test {

bool adapter_has(Ability ability) {
  constexpr unsigned kIwarpCard = kIwarpWire | kTrueTransport | kFirstSendRule | kSharedReceives;
  constexpr unsigned kSoftware =
      kTrueTransport | kSharedReceives | kLateReceives | kProtectionDomains;
  static const std::map<std::string, unsigned> abilities = {
      {"iwarp", kSoftware | kIwarpWire | kFirstSendRule | kDefaultAdapter},
      {"roce", kSoftware | kRoceWire | kImmediates},
      {"plain", kIwarpCard | kLateReceives},
      {"strict", kIwarpCard | kLateReceives},
      {"iwarp-card", kIwarpCard},
      {"connectx5", kIwarpWire | kSharedReceives | kCombinedLimit},
      {"connectx5-small", kIwarpWire | kSharedReceives | kCombinedLimit},
      {"connectx3", kIwarpWire},
  };
  const std::string transport = os::environment_variable("NDVERBS_SOFT").value_or("iwarp");
  const std::string adapter = os::environment_variable("NDVERBS_TEST_PROFILE").value_or(transport);
  return (abilities.at(adapter) & ability) != 0;
}

std::string filter_for_adapter(std::string filter) {
  // The cases that need each ability. The `Abilities` cases check that its absence is a clean
  // error.
  static const std::map<Ability, const char*> cases = {
      {kLateReceives, "LateReceive.*"},
      {kSharedReceives, "SharedReceives.*:SharedQueue.*:EmptyBuffers.*SharedQueue"},
      {kImmediates, "Immediate.*"},
      {kProtectionDomains, "SoftMemory.*"},
      {kFirstSendRule, "FirstSend.*"},
      {kCombinedLimit, "CombinedLimit.*"},
      {kIwarpWire, "Iwarp.*:IwarpLevels.*"},
      {kRoceWire, "Roce*.*"},
      {kTrueTransport, "RemoteError.FailsAWrite*:IwarpLevels.*"},
      {kDefaultAdapter, "SoftIwarp.*:Adapters.*:RemovedAdapter.*:OwnCard.*:Statuses.*"},
  };
  if (filter.find('-') == std::string::npos) filter += '-';
  for (const auto& [ability, patterns] : cases) {
    if (!adapter_has(ability)) filter.append(":").append(patterns);
  }
  if (adapter_has(kRoceWire)) filter += ":NoSoftwareRoce.*";
  return adapter_has(kImmediates) ? filter + ":NoImmediates.*" : filter;
}

}  // namespace ndverbs::test
