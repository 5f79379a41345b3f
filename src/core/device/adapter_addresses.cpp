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

auto preference(const AdapterAddress& entry) {
  const os::SocketAddress& address = entry.address();
  return std::tuple(entry.driver->is_software(), address.is_link_local(), address.is_loopback(),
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
  std::ranges::stable_sort(entries_, {}, preference);
}

void AdapterAddresses::add_addresses(const Driver& driver) {
  for (const os::SocketAddress& address : driver.addresses()) {
    const auto has_address = [&](const AdapterAddress& entry) {
      return entry.address().same_host(address);
    };
    if (std::ranges::any_of(entries_, has_address)) continue;
    if (auto entry = describe(driver, address); entry && can_open(*entry))
      entries_.push_back(std::move(*entry));
  }
}

// Whether the adapter can be opened. If not, the next driver that lists its addresses gets them.
bool AdapterAddresses::can_open(const AdapterAddress& entry) {
  static os::Mutex mutex;
  static auto& opened = *new std::set<std::pair<const Driver*, UINT64>>;
  const os::Guard guard(mutex);
  if (entry.driver->is_software() || opened.contains({entry.driver, entry.adapter_id})) return true;
  try {
    Adapter::open(entry);
    opened.emplace(entry.driver, entry.adapter_id);
    return true;
  } catch (const Error& error) {
    const auto listed = [&](const SkippedDriver& skipped) {
      return skipped.reason == error.what();
    };
    if (std::ranges::none_of(skipped(), listed))
      skip_driver(drivers_.skipped, entry.driver->path(), error.what());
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
  for (const AdapterAddress& entry : entries_) {
    if (entry.address().same_host(local)) return entry;
  }
  // An adapter may have an address that it does not list, as with all of 127/8.
  for (const AdapterAddress& listed : entries_) {
    const auto same = [&](const AdapterAddress& other) { return other.same_adapter(listed); };
    // Each adapter is asked only once, at its first address.
    if (&*std::ranges::find_if(entries_, same) != &listed) continue;
    if (auto entry = describe(*listed.driver, local); entry && entry->same_adapter(listed))
      return entry;
  }
  return std::nullopt;
}

bool AdapterAddresses::is_current_for(const os::SocketAddress& local) const {
  if (local.is_wildcard()) {
    // The software adapter binds a wildcard itself. A card is bound address by address, which needs
    // a fresh list.
    return std::ranges::all_of(drivers_.usable, &Driver::is_software) &&
           std::ranges::any_of(entries_, [&](const AdapterAddress& entry) {
             return entry.address().family() == local.family();
           });
  }
  const bool listed = std::ranges::any_of(
      entries_, [&](const AdapterAddress& entry) { return entry.address().same_host(local); });
  const auto entry = listed || local.is_loopback() ? find(local) : std::nullopt;
  if (!entry) return false;
  // A card may have come up or gone down since the snapshot was taken.
  for (const Driver* driver : drivers_.usable) {
    if (const auto id = driver->adapter_of(local)) {
      return driver == entry->driver && *id == entry->adapter_id;
    }
  }
  return false;
}

AdapterAddress AdapterAddresses::with_address(const os::SocketAddress& local) const {
  if (auto entry = find(local)) return *entry;
  fail(EADDRNOTAVAIL, "no adapter has the address {}; {}", local.host(), summary());
}

AdapterAddress AdapterAddresses::toward(const os::SocketAddress& destination) const {
  const auto source = os::route_source(destination);
  if (!source) fail(ENETUNREACH, "there is no route to {}; {}", destination.host(), summary());
  if (auto entry = find(*source)) return *entry;
  fail(EADDRNOTAVAIL, "the route to {} leaves from {}, which no adapter has; {}",
       destination.host(), source->host(), summary());
}

AdapterAddress AdapterAddresses::named(std::string_view name) const {
  for (const AdapterAddress& entry : entries_) {
    if (base::equal_ignoring_case(entry.name, name)) return entry;
  }
  fail(ENODEV, "there is no adapter named '{}'; {}", name, summary());
}

std::string AdapterAddresses::summary() const {
  if (entries_.empty()) return "no address has an RDMA adapter";
  std::string text = "usable addresses:";
  for (const AdapterAddress& entry : entries_) {
    text += fmt::format(" {} ({}),", entry.address().host(), entry.name);
  }
  text.pop_back();
  return text;
}

}  // namespace ndverbs::core
