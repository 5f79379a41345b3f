#include "core/device/adapter_addresses.hpp"

#include <algorithm>
#include <set>
#include <tuple>

#include "base/text.hpp"
#include "core/device/adapter.hpp"
#include "core/error.hpp"
#include "os/fork.hpp"

namespace ndverbs::core {
namespace {

auto preference(const AdapterAddress& device) {
  const os::SocketAddress& address = device.address();
  return std::tuple(device.driver->is_software(), address.is_link_local(), address.is_loopback(),
                    address.family() != AF_INET);
}

}  // namespace

AdapterAddresses::AdapterAddresses(const os::Catalog& catalog) {
  const os::AtWork at_work;
  drivers_ = find_drivers(catalog);
  interfaces_ = os::local_addresses();
  for (const Driver* driver : drivers_.usable) {
    try {
      add_addresses(*driver);
    } catch (const Error& error) {
      skip_driver(drivers_.skipped, driver->path(), error.what());
    }
  }
  std::ranges::stable_sort(devices_, {}, preference);
}

void AdapterAddresses::add_addresses(const Driver& driver) {
  for (const os::SocketAddress& address : driver.addresses()) {
    const auto has_it = [&](const AdapterAddress& device) {
      return device.address().same_host(address);
    };
    if (std::ranges::any_of(devices_, has_it)) continue;
    if (auto device = describe(driver, address); device && opens(*device))
      devices_.push_back(std::move(*device));
  }
}

// An adapter that does not open leaves its addresses to the next driver that lists them.
bool AdapterAddresses::opens(const AdapterAddress& device) {
  static os::Mutex mutex;
  static auto& opened = *new std::set<std::pair<const Driver*, UINT64>>;
  const os::Guard guard(mutex);
  if (device.driver->is_software() || opened.contains({device.driver, device.adapter_id}))
    return true;
  try {
    Adapter::open(device);
    opened.emplace(device.driver, device.adapter_id);
    return true;
  } catch (const Error& error) {
    const auto listed = [&](const SkippedDriver& skipped) {
      return skipped.reason == error.what();
    };
    if (std::ranges::none_of(skipped(), listed))
      skip_driver(drivers_.skipped, device.driver->path(), error.what());
    return false;
  }
}

std::optional<AdapterAddress> AdapterAddresses::describe(const Driver& driver,
                                                         const os::SocketAddress& address) const {
  const auto adapter_id = driver.adapter_of(address);
  if (!adapter_id) return std::nullopt;
  const auto link = std::ranges::find_if(interfaces_, [&](const os::LocalAddress& local) {
    return local.address.same_host(address) ||
           (local.address.is_loopback() && address.is_loopback());
  });
  os::LocalAddress local = link != interfaces_.end() ? *link : os::LocalAddress{{}, address.host()};
  local.address = address.with_port(0);
  std::string name =
      fmt::format("{}-{}", driver.is_software() ? "soft" : "nd", local.interface_name);
  return AdapterAddress{std::move(name), std::move(local), &driver, *adapter_id};
}

std::optional<AdapterAddress> AdapterAddresses::find(const os::SocketAddress& local) const {
  for (const AdapterAddress& device : devices_) {
    if (device.address().same_host(local)) return device;
  }
  // An adapter may have an address that it does not list, as with all of 127/8.
  for (const AdapterAddress& listed : devices_) {
    const auto same = [&](const AdapterAddress& other) { return other.same_adapter(listed); };
    if (&*std::ranges::find_if(devices_, same) != &listed) continue;  // It has been asked.
    if (auto device = describe(*listed.driver, local); device && device->same_adapter(listed))
      return device;
  }
  return std::nullopt;
}

bool AdapterAddresses::is_right_about(const os::SocketAddress& local) const {
  if (local.is_wildcard()) {
    // The software adapter takes a wildcard itself, and a card must be bound address by address.
    return std::ranges::all_of(drivers_.usable, &Driver::is_software) &&
           std::ranges::any_of(devices_, [&](const AdapterAddress& device) {
             return device.address().family() == local.family();
           });
  }
  const bool listed = std::ranges::any_of(
      devices_, [&](const AdapterAddress& device) { return device.address().same_host(local); });
  const auto device = listed || local.is_loopback() ? find(local) : std::nullopt;
  if (!device) return false;
  // A card may have come up, or gone down, since.
  for (const Driver* driver : drivers_.usable) {
    if (const auto id = driver->adapter_of(local)) {
      return driver == device->driver && *id == device->adapter_id;
    }
  }
  return false;
}

AdapterAddress AdapterAddresses::with_address(const os::SocketAddress& local) const {
  if (auto device = find(local)) return *device;
  fail(EADDRNOTAVAIL, "no adapter has the address {}; {}", local.host(), summary());
}

AdapterAddress AdapterAddresses::toward(const os::SocketAddress& destination) const {
  const auto source = os::route_source(destination);
  if (!source) fail(ENETUNREACH, "there is no route to {}; {}", destination.host(), summary());
  if (auto device = find(*source)) return *device;
  fail(EADDRNOTAVAIL, "the route to {} leaves from {}, which no adapter has; {}",
       destination.host(), source->host(), summary());
}

AdapterAddress AdapterAddresses::named(std::string_view name) const {
  for (const AdapterAddress& device : devices_) {
    if (base::equal_ignoring_case(device.name, name)) return device;
  }
  fail(ENODEV, "there is no adapter named '{}'; {}", name, summary());
}

std::string AdapterAddresses::summary() const {
  if (devices_.empty()) return "no address has an RDMA adapter";
  std::string text = "usable addresses:";
  for (const AdapterAddress& device : devices_) {
    text += fmt::format(" {} ({}),", device.address().host(), device.name);
  }
  text.pop_back();
  return text;
}

}  // namespace ndverbs::core
