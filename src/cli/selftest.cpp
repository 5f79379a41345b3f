// The selftest command gathers evidence from a machine that we do not have: doctor's checks, what
// we assume of the system and of each driver, and the speed.
#include "cli/driver_checks.hpp"
#include "cli/link_checks.hpp"
#include "cli/machine_checks.hpp"
#include "cli/tagged_check.hpp"
#include "os/environment.hpp"
#include "os/system_probes.hpp"

namespace ndverbs::cli {
namespace {

void check_system(const Options& options, Findings& findings) {
  using enum Verdict;
  for (const os::SystemProbe& probe : os::system_probes()) {
    findings.begin(probe.name);
    try {
      const auto [holds, seen] = probe.run();
      const Verdict if_tried = holds.value_or(false) ? kPass : kWarn;
      findings.add(probe.name, holds ? if_tried : kSkip, seen);
    } catch (const std::runtime_error& error) {
      findings.add(probe.name, kSkip, error.what());
    }
  }
  if (const auto folder = os::environment_variable("ProgramFiles"); folder && os::kWindows) {
    findings.attempt("program_files", kWarn, [&] {
      // The library need not exist. The account's name is not for the report.
      if (options.unprivileged_writer(*folder + "\\softnd.dll"))
        throw std::runtime_error("another account can change it");
      return "no other account can";
    });
  }
}

std::string measure_speed(const Peer& peer) {
  constexpr std::size_t kLarge = std::size_t{8} << 20;
  constexpr std::chrono::milliseconds kTime(300);
  Client client(peer, kLarge);
  std::vector<std::chrono::nanoseconds> times = client.round_trips(64, kTime);
  std::ranges::sort(times);
  const std::chrono::duration<double, std::micro> median = times[times.size() / 2];
  client.write_and_read(kLarge);
  const double writes = client.stream(false, kLarge, kTime);
  const double reads = client.stream(true, kLarge, kTime);
  return fmt::format(
      "a round trip of 64 bytes took {:.1f} us; 8 MiB Writes ran at {:.0f} MB a second, and Reads "
      "at {:.0f}",
      median.count(), writes / 1e6, reads / 1e6);
}

// False if no connection could be made.
bool check_link_and_speed(const Peer& peer, Findings& findings) {
  const Reached reached = check_link(peer, findings);
  if (reached == Reached::kServe) {
    findings.attempt("speed", Verdict::kFail, [&] { return measure_speed(peer); });
  } else if (reached == Reached::kRping) {
    findings.add("speed", Verdict::kSkip, "rping cannot show this; `ndverbs serve` can");
  }
  return reached != Reached::kNobody;
}

// A path may hold a user's name, and a domain has its interface's name.
Json without_names(Json more) {
  const auto file_name = [](const std::string& path) {
    return path.substr(path.find_last_of("/\\") + 1);
  };
  for (Json& value : more["settings"]) {
    if (file_name(value) != value.get<std::string>()) value = "[a path]";
  }
  for (Json& skipped : more["skipped"]) skipped = file_name(skipped["driver"]);
  for (Json& adapter : more["adapters"]) {
    adapter["driver"] = file_name(adapter["driver"]);
    for (Json& address : adapter["addresses"]) address.erase("domain");
  }
  return more;
}

}  // namespace

ExitCode run_selftest(const Options& options, Output& output) {
  const std::optional<Peer> peer = Peer::if_named(options);
  Json more{{"settings", settings_json()}};
  output.capture_log();
  Findings findings(output, Findings::Kind::kReport);
  findings.set_subject("machine");
  const Inventory inventory(*options.catalog);
  for (const AdapterReport& adapter : inventory.adapters) {
    for (const core::AdapterAddress& device : adapter.devices) findings.hide(device.name);
  }
  check_machine(inventory, options, peer, findings);
  check_system(options, findings);
  for (const AdapterReport& adapter : inventory.adapters) {
    check_loopback(adapter, options, findings, [&](const Peer& self) {
      if (!check_link_and_speed(self, findings)) return;
      check_tagged(self.source, findings);
      check_driver(adapter, self.source, findings);
    });
  }
  if (peer) {
    findings.set_subject("link to " + peer->address.text());
    check_link_and_speed(*peer, findings);
  }
  more.update(inventory.json());
  return findings.finish(without_names(more));
}

}  // namespace ndverbs::cli
