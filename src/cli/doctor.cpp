// The doctor command checks this machine, from its catalog to a loopback transfer, and then the
// link to a peer.
#include "cli/link_checks.hpp"
#include "cli/machine_checks.hpp"

namespace ndverbs::cli {

ExitCode run_doctor(const Options& options, Output& output) {
  const std::optional<Peer> peer = Peer::if_named(options);
  Json more{{"settings", settings_json()}};
  output.capture_log();
  Findings findings(output);
  findings.set_subject("machine");
  findings.begin("the adapters");
  const Inventory inventory(*options.catalog);
  check_machine(inventory, options, peer, findings);
  for (const AdapterReport& adapter : inventory.adapters) {
    check_loopback(adapter, options, findings,
                   [&](const Peer& self) { check_link(self, findings); });
  }
  if (peer) {
    findings.set_subject("link to " + peer->address.text());
    check_link(*peer, findings);
  }
  more.update(inventory.json());
  return findings.finish(more);
}

}  // namespace ndverbs::cli
