#include "cli/machine_checks.hpp"

#include "base/software_choice.hpp"
#include "cli/firewall_check.hpp"
#include "cli/link_checks.hpp"
#include "cli/server.hpp"
#include "os/environment.hpp"
#include "os/module.hpp"
#include "os/udp_socket.hpp"

namespace ndverbs::cli {
namespace {

constexpr const char* kInstallDriver =
    os::kWindows ? "install the card's full driver (WinOF-2 for a ConnectX), enable its Network "
                   "Direct option, "
                   "and give its port an IP address"
                 : "Linux reaches it through libfabric's provider `verbs`, which `ibv_devinfo` and "
                   "`fi_info -p verbs` check";

void check_providers(const Inventory& inventory, Findings& findings) {
  const Verdict verdict = inventory.has_hardware() ? Verdict::kWarn : Verdict::kFail;
  for (const core::SkippedDriver& driver : inventory.skipped) {
    if (driver.cause == core::SkipCause::kSuperseded) {
      findings.add("providers", Verdict::kNote,
                   fmt::format("{} also has a version 1 entry, which is not needed", driver.path));
      continue;
    }
    const bool old = driver.cause == core::SkipCause::kTooOld;
    findings.add(
        "providers", verdict, fmt::format("skipped {}: {}", driver.path, driver.reason),
        old ? "install a newer driver for that card, one with a NetworkDirect version 2 provider"
            : "reinstall that driver, or correct NDVERBS_PROVIDERS if it is named there");
  }
  if (inventory.skipped.empty())
    findings.add("providers", Verdict::kPass, "none had to be skipped");
}

void check_adapters(const Inventory& inventory, Findings& findings) {
  const auto chosen = base::software_choice();
  if (inventory.adapters.empty()) {
    findings.add("adapters", Verdict::kFail, "there is no adapter",
                 fmt::format("{}. Or use the software adapter: {}", kInstallDriver,
                             chosen ? "NDVERBS_SOFT must not be off"
                                    : "keep softnd with our other libraries"));
  } else if (!inventory.has_hardware() && !chosen) {
    findings.add(
        "adapters", Verdict::kWarn,
        os::kWindows ? "there is no RDMA card, only the software adapter"
                     : "on Linux only the software adapter is checked here",
        fmt::format(
            "if there is a card, {}. If not, set NDVERBS_SOFT to iwarp or roce, as the peer speaks",
            kInstallDriver));
  }
  for (const AdapterReport& adapter : inventory.adapters) {
    const bool unknown = adapter.traits.transport == spi::Transport::kUnknown;
    findings.add("adapters", unknown ? Verdict::kWarn : Verdict::kPass,
                 fmt::format("{} at {}, transport {}", adapter.devices.front().name,
                             adapter.devices.front().address().host(),
                             core::transport_name(adapter.traits.transport)),
                 unknown ? "it is treated as iWARP, which is safe. If it is not, set "
                           "NDVERBS_TRANSPORT to roce or infiniband"
                         : "");
  }
}

void check_queue_sizes(const AdapterReport& adapter, Findings& findings) {
  const std::string& name = adapter.devices.front().name;
  if (!adapter.defaults_granted) {
    findings.add("queue_sizes", Verdict::kFail, name + " refuses every queue pair",
                 "restart the adapter, and close programs that use up its resources");
  } else if (*adapter.defaults_granted != adapter.defaults) {
    findings.add(
        "queue_sizes", Verdict::kWarn,
        fmt::format("{} refuses the default queue sizes, {}", name, adapter.defaults.text()),
        fmt::format("leave sizes at zero in the hints, or ask for no more than {}",
                    adapter.defaults_granted->text()));
  } else if (adapter.largest && *adapter.largest != adapter.maxima) {
    findings.add(
        "queue_sizes", Verdict::kNote,
        fmt::format("{} opens the default queue sizes, and refuses its maxima together", name),
        fmt::format("ask for no more than {}", adapter.largest->text()));
  } else {
    findings.add("queue_sizes", Verdict::kPass,
                 name + " opens the default queue sizes, and its maxima together");
  }
}

// A card sends all that is posted at once, and what the socket cannot hold has to be sent again.
void check_socket_buffer(const AdapterReport& adapter, Findings& findings) {
  if (!adapter.driver().is_software() || adapter.traits.transport != spi::Transport::kRoce) return;
  constexpr int kWanted = os::UdpSocket::kBufferBytes;
  os::UdpSocket socket;
  if (socket.open_at(adapter.devices.front().address()) != os::SocketError::kNone) return;
  const int granted = socket.receive_buffer_bytes();
  findings.add(
      "socket_buffer", granted < kWanted ? Verdict::kWarn : Verdict::kPass,
      fmt::format("software RoCE gets a receive buffer of {} KiB", granted / 1024),
      granted < kWanted
          ? fmt::format(
                "a card's bursts will overflow it. On Linux, run `sysctl -w net.core.rmem_max={}`",
                kWanted)
          : "");
}

// The software adapter is tried on loopback, where no firewall is in the way.
os::SocketAddress loopback_address_of(const AdapterReport& adapter) {
  for (const core::AdapterAddress& device : adapter.devices) {
    if (adapter.driver().is_software() && device.address().is_loopback()) return device.address();
  }
  return adapter.devices.front().address();
}

Opening needed_opening(spi::Transport transport, const std::optional<Peer>& peer) {
  const bool remote = peer && !peer->address.is_loopback() && !peer->address.is_link_local();
  return {transport == spi::Transport::kRoce, remote ? peer->address.host() : "localsubnet",
          os::own_module_path()};
}

}  // namespace

Json settings_json() {
  Json settings = Json::object();
  for (const auto& [name, value] : os::environment_variables()) {
    if (name.starts_with("NDVERBS_") || name.starts_with("FI_")) settings[name] = value;
  }
  return settings;
}

void check_machine(const Inventory& inventory, const Options& options,
                   const std::optional<Peer>& peer, Findings& findings) {
  check_providers(inventory, findings);
  check_adapters(inventory, findings);
  for (const AdapterReport& adapter : inventory.adapters) {
    check_queue_sizes(adapter, findings);
    check_socket_buffer(adapter, findings);
    // A card's traffic does not pass through the firewall.
    if (adapter.driver().is_software()) {
      check_firewall(options.read_firewall(), needed_opening(adapter.traits.transport, peer),
                     findings);
    }
  }
}

void check_loopback(const AdapterReport& adapter, const Options& options, Findings& findings,
                    const std::function<void(const Peer&)>& check) {
  const os::SocketAddress address = loopback_address_of(adapter);
  findings.set_subject("loopback on " + address.host());
  if ((adapter.info.adapter_flags & spi::kAdapterLoopback) == 0) {
    findings.add("connect", Verdict::kSkip, "this adapter cannot connect to itself");
    return;
  }
  try {
    Server server("ndverbs", address);
    [[maybe_unused]] const auto serving =
        std::async(std::launch::async, [&] { server.run(0, [](const auto&, const auto&) {}); });
    const std::unique_ptr<Server, void (*)(Server*)> stopper(
        &server, [](Server* running) { running->stop(); });
    check({"ndverbs", address, server.address(), timeout_of(options)});
  } catch (const ConnectionError& error) {
    findings.add("listen", Verdict::kFail, error.what(),
                 error.code == FI_EOPNOTSUPP ? kRawSocketAdvice
                                             : "keep our libraries together. Software RoCE needs "
                                               "UDP port 4791, which only one user's "
                                               "processes can share");
  }
}

}  // namespace ndverbs::cli
