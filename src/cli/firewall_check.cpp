#include "cli/firewall_check.hpp"

#include <algorithm>
#include <charconv>

#include "base/text.hpp"
#include "os/platform.hpp"

namespace ndverbs::cli {
namespace {

using Rule = os::Firewall::Rule;

struct InboundPort {
  const char* transport;
  const char* protocol_name;
  int protocol;
  unsigned number;
};

// A RoCE peer answers to this port from another one, so even a client needs it open.
constexpr InboundPort kRocePort{"RoCE", "UDP", IPPROTO_UDP, 4791};
constexpr InboundPort kServePort{"iWARP", "TCP", IPPROTO_TCP, 7174};
constexpr InboundPort kMapperPort{"iWARP", "UDP", IPPROTO_UDP, 3935};

bool lists_port(std::string_view ports, unsigned port) {
  return std::ranges::any_of(base::split(ports, ','), [port](std::string_view range) {
    const char* const end = range.data() + range.size();
    unsigned first = 0;
    const char* const rest = std::from_chars(range.data(), end, first).ptr;
    unsigned last = first;
    if (rest != end && *rest == '-') std::from_chars(rest + 1, end, last);
    return first <= port && port <= last;
  });
}

// A rule that names neither a port nor a program is most often a Store app's, and is passed over.
bool applies(const Rule& rule, const InboundPort& port, const std::string& program) {
  constexpr int kAnyProtocol = 256;
  if (rule.protocol != port.protocol && rule.protocol != kAnyProtocol) return false;
  const bool listed = lists_port(rule.ports, port.number);
  const bool blocks_protocol = !rule.allows && rule.protocol == port.protocol && rule.ports == "*";
  if (rule.program.empty()) return listed || blocks_protocol;
  return base::equal_ignoring_case(rule.program, program) &&
         (listed || rule.ports.empty() || rule.ports == "*");
}

struct Passage {
  bool is_open;
  std::string why;
  std::string first_step;  // What to do first, when a new rule would not be enough.
  bool is_open_to_all = true;
};

constexpr std::string_view kAnywhere = "anywhere";

std::string_view senders_of(const Rule& rule) {
  return rule.remote_addresses.empty() || rule.remote_addresses == "*" ? kAnywhere
                                                                       : rule.remote_addresses;
}

Passage passage_through(const os::Firewall& firewall, const os::Firewall::Profile& profile,
                        const InboundPort& port, const std::string& program) {
  if (!profile.is_on) return {true, "the firewall is off"};
  if (profile.ignores_rules) {
    return {false, "all inbound traffic is blocked",
            "turn off \"Block all incoming connections\". Then, "};
  }
  const Rule* allowing = nullptr;
  for (const Rule& rule : firewall.rules) {
    if ((rule.profiles & profile.bit) == 0 || !applies(rule, port, program)) continue;
    if (!rule.allows) {
      return {false, fmt::format("the rule '{}' blocks it from {}", rule.name, senders_of(rule)),
              "if that covers the peer, change that rule, which overrules any other. Then, "};
    }
    if (allowing == nullptr || rule.program.empty()) allowing = &rule;
  }
  if (profile.allows_by_default) return {true, "inbound traffic is allowed by default"};
  if (allowing == nullptr) return {false, "no local rule allows it"};
  if (!allowing->program.empty()) {
    return {false, fmt::format("the rule '{}' allows it for this program alone", allowing->name)};
  }
  return {true,
          fmt::format("the rule '{}' allows it from {}", allowing->name, senders_of(*allowing)),
          {},
          senders_of(*allowing) == kAnywhere};
}

}  // namespace

void check_firewall(const std::optional<os::Firewall>& firewall, const Opening& opening,
                    Findings& findings) {
  if (!firewall) return;
  const InboundPort& port = opening.is_roce ? kRocePort : kServePort;
  const std::string what = fmt::format(
      "inbound {} {}, which {}", port.protocol_name, port.number,
      opening.is_roce ? "software RoCE needs even as a client"
                      : "`ndverbs serve` needs on software iWARP, and a client does not");
  const std::string add_rule = fmt::format(
      "as an administrator, run: netsh advfirewall firewall add rule name=\"ndverbs {}\" dir=in "
      "action=allow protocol={} localport={} remoteip={}{}",
      port.transport, port.protocol_name, port.number, opening.remote,
      opening.is_roce ? "" : " (and likewise for UDP 3935, if the client runs iwpmd)");
  if (firewall->profiles.empty()) {
    findings.add("firewall", Verdict::kSkip,
                 fmt::format("cannot ask about {}: {}", what,
                             firewall->error.empty() ? "no profile is active" : firewall->error),
                 "if connections time out, then " + add_rule);
  }
  // A closed port never fails the check: the RDMA network may be in another profile, or a domain's
  // policy may open the port.
  const Verdict if_closed = opening.is_roce ? Verdict::kWarn : Verdict::kNote;
  for (const os::Firewall::Profile& profile : firewall->profiles) {
    const Passage passage = passage_through(*firewall, profile, port, opening.program);
    const std::string detail =
        fmt::format("{}: on {} networks {}", what, profile.name, passage.why);
    if (!passage.is_open) {
      findings.add("firewall", if_closed, detail, passage.first_step + add_rule);
    } else if (!passage.is_open_to_all) {
      findings.add("firewall", Verdict::kNote, detail,
                   "if that leaves out the peer, then " + add_rule);
    } else {
      findings.add("firewall", Verdict::kPass, detail);
    }
    if (!opening.is_roce && passage.is_open &&
        !passage_through(*firewall, profile, kMapperPort, opening.program).is_open) {
      findings.add(
          "firewall", Verdict::kNote,
          fmt::format("on {} networks inbound UDP {} is closed", profile.name, kMapperPort.number),
          "open it too, or each connect from a Linux machine that runs iwpmd takes 10 s");
    }
  }
}

}  // namespace ndverbs::cli
