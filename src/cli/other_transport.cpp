#include "cli/other_transport.hpp"

#include "base/software_choice.hpp"
#include "cli/nd_end.hpp"
#include "os/environment.hpp"

namespace ndverbs::cli {
namespace {

// The software provider reads its transport when it is made, so this makes a second one.
core::Driver driver_for(const core::Driver& software, const char* transport) {
  constexpr const char* kSetting = "NDVERBS_SOFT";
  const std::string before = os::environment_variable(kSetting).value_or("");
  os::set_environment_variable(kSetting, transport);
  core::Driver driver(software.path(), software.provider_id());
  os::set_environment_variable(kSetting, before);
  return driver;
}

void call(const Peer& peer, const char* transport) {
  const core::AdapterAddresses addresses;
  core::AdapterAddress local =
      peer.source.empty() ? addresses.toward(peer.address) : addresses.with_address(peer.source);
  const core::Driver driver = driver_for(*local.driver, transport);
  local.driver = &driver;
  const core::Adapter adapter(local);
  NdEnd end(adapter);
  // libfabric puts the length in front of its connection data.
  Bytes data = Hello{false, 1}.encode();
  data.insert(data.begin(), static_cast<std::uint8_t>(data.size()));
  const auto connecting = end.connect(local.address(), peer.address, data);
  connecting->wait(std::max(peer.timeout - kNdTimeout, {}));
  connecting->must("connect");
  end.complete_connect();
}

}  // namespace

std::optional<OtherTransport> try_other_transport(const Peer& peer) {
  const Owned<fi_info> info = find_provider(peer.provider, peer.source, peer.address);
  if (!std::string_view(info->domain_attr->name).starts_with("soft-")) return std::nullopt;
  OtherTransport other = base::software_choice() == base::SoftwareChoice::kRoce
                             ? OtherTransport{"iWARP", "iwarp"}
                             : OtherTransport{"RoCE", "roce"};
  try {
    call(peer, other.setting);
    other.is_accepted = true;
  } catch (const core::Error& error) {
    other.is_refused = error.number() == ECONNREFUSED;
    other.failure = error.what();
  }
  return other;
}

}  // namespace ndverbs::cli
