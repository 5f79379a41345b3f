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

struct Look {
  DriverSettings settings;
  AdapterAddresses devices;
};

os::Mutex last_look_mutex;

// It is never destroyed, since a program may call us from its own destructors.
std::shared_ptr<const Look>& last_look() {
  static auto* const look = new std::shared_ptr<const Look>;
  return *look;
}

}  // namespace

std::shared_ptr<const AdapterAddresses> present_addresses() {
  const os::AtWork at_work;
  const auto look = std::make_shared<const Look>();
  const os::Guard guard(last_look_mutex);
  last_look() = look;
  return {look, &look->devices};
}

std::shared_ptr<const AdapterAddresses> addresses_for(const os::SocketAddress& local) {
  const os::AtWork at_work;
  os::Lock lock(last_look_mutex);
  const std::shared_ptr<const Look> look = last_look();
  lock.unlock();
  if (look && look->settings == DriverSettings{} && look->devices.is_right_about(local)) {
    return {look, &look->devices};
  }
  return present_addresses();
}

AdapterAddress adapter_address_of(const os::SocketAddress& local) {
  return addresses_for(local)->with_address(local);
}

AdapterAddress adapter_address_toward(const os::SocketAddress& destination) {
  if (const auto source = os::route_source(destination)) {
    if (auto device = addresses_for(*source)->find(*source)) return *device;
  }
  return present_addresses()->toward(destination);
}

}  // namespace ndverbs::core
