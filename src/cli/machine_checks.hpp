// The checks of this machine that doctor and selftest share.
#pragma once

#include "cli/client.hpp"
#include "cli/findings.hpp"
#include "cli/inventory.hpp"

namespace ndverbs::cli {

// Checks the providers, the adapters and their queue sizes, the socket buffer and the firewall.
void check_machine(const Inventory& inventory, const Options& options,
                   const std::optional<Peer>& peer, Findings& findings);

// Runs a server on the adapter, and has `check` try the link to it.
void check_loopback(const AdapterReport& adapter, const Options& options, Findings& findings,
                    const std::function<void(const Peer&)>& check);

// The NDVERBS_* and FI_* settings.
Json settings_json();

}  // namespace ndverbs::cli
