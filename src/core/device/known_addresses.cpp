#include "core/device/known_addresses.hpp"

#include "base/settings.hpp"
#include "base/software_choice.hpp"
#include "os/fork.hpp"
#include "os/mutex.hpp"

namespace ndverbs::core {
namespace {

// The settings that decide which drivers there are.
struct DriverSettings {
  std::optional<std::string> providers = base::text_setting("NDVERBS_PROVIDERS");
  std::optional<base::SoftwareChoice> software = base::software_choice();

  bool operator==(const DriverSettings&) const = default;
};

struct Snapshot {
  DriverSettings settings;
  AdapterAddresses addresses;
};

os::Mutex last_snapshot_mutex;

// The pointer is never destroyed, since a program may call us from a static destructor.
std::shared_ptr<const Snapshot>& last_snapshot() {
  static auto* const snapshot = new std::shared_ptr<const Snapshot>;
  return *snapshot;
}

}  // namespace

std::shared_ptr<const AdapterAddresses> present_addresses() {
  const os::AtWork at_work;
  const auto snapshot = std::make_shared<const Snapshot>();
  const os::Guard guard(last_snapshot_mutex);
  last_snapshot() = snapshot;
  return {snapshot, &snapshot->addresses};
}

std::shared_ptr<const AdapterAddresses> addresses_for(const os::SocketAddress& local) {
  const os::AtWork at_work;
  os::Lock lock(last_snapshot_mutex);
  const std::shared_ptr<const Snapshot> snapshot = last_snapshot();
  lock.unlock();
  if (snapshot && snapshot->settings == DriverSettings{} &&
      snapshot->addresses.is_current_for(local)) {
    return {snapshot, &snapshot->addresses};
  }
  return present_addresses();
}

AdapterAddress adapter_address_of(const os::SocketAddress& local) {
  return addresses_for(local)->with_address(local);
}

AdapterAddress adapter_address_toward(const os::SocketAddress& destination) {
  if (const auto source = os::route_source(destination)) {
    if (auto found = addresses_for(*source)->find(*source)) return *found;
  }
  return present_addresses()->toward(destination);
}

}  // namespace ndverbs::core
