#include "core/device/drivers.hpp"

#include <algorithm>
#include <functional>
#include <list>
#include <set>
#include <system_error>

#include "base/settings.hpp"
#include "base/software_choice.hpp"
#include "base/text.hpp"
#include "core/error.hpp"
#include "os/module.hpp"
#include "os/mutex.hpp"
#include "spi/catalog.hpp"

namespace ndverbs::core {
namespace {

const Driver& load_driver_once(const std::string& path, const GUID& provider_id) {
  static os::Mutex mutex;
  static auto& loaded = *new std::list<Driver>;
  const os::Guard guard(mutex);
  // One DLL may hold several providers.
  const auto found = std::ranges::find_if(loaded, [&](const Driver& driver) {
    return driver.path() == path && driver.provider_id() == provider_id;
  });
  return found != loaded.end() ? *found : loaded.emplace_back(path, provider_id);
}

void add_driver(Drivers& drivers, const std::string& path, const GUID& provider_id) {
  try {
    drivers.usable.push_back(&load_driver_once(path, provider_id));
  } catch (const Error& error) {
    skip_driver(drivers.skipped, path, error.what());
  }
}

void add_catalog_entry(Drivers& drivers, const os::Catalog& catalog,
                       const os::CatalogEntry& entry) {
  try {
    const std::string path = catalog.path_of(entry.provider_id);
    if (entry.version == spi::kVersion2) {
      add_driver(drivers, path, entry.provider_id);
    } else {
      const bool has_newer = std::ranges::any_of(drivers.usable, [&](const Driver* driver) {
        return !driver->is_software() || driver->path() == path;
      });
      skip_driver(
          drivers.skipped, path,
          fmt::format(
              "its entry '{}' is for NetworkDirect version {}, and we need version 2 (0x20000)",
              entry.name, entry.version),
          has_newer ? SkipCause::kSuperseded : SkipCause::kTooOld);
    }
  } catch (const std::system_error& error) {
    skip_driver(drivers.skipped, entry.name, fmt::format("it has no path: {}", error.what()));
  }
}

void add_catalog(Drivers& drivers, const os::Catalog& catalog) {
  std::vector<os::CatalogEntry> entries;
  try {
    entries = catalog.entries();
  } catch (const std::system_error& error) {
    skip_driver(drivers.skipped, "(all in the Winsock catalog)", error.what());
  }
  std::erase_if(entries, std::not_fn(spi::is_network_direct));
  // Version 2 entries go first, since an older entry is harmless only if a newer driver loaded.
  std::ranges::stable_partition(
      entries, [](const os::CatalogEntry& entry) { return entry.version == spi::kVersion2; });
  for (auto entry = entries.begin(); entry != entries.end(); ++entry) {
    // A provider has an entry for each address family.
    const auto same = [&](const os::CatalogEntry& other) {
      return other.provider_id == entry->provider_id && other.version == entry->version;
    };
    if (std::none_of(entries.begin(), entry, same)) add_catalog_entry(drivers, catalog, *entry);
  }
}

}  // namespace

void skip_driver(std::vector<SkippedDriver>& skipped, const std::string& path,
                 const std::string& reason, SkipCause cause) {
  static os::Mutex mutex;
  static auto& logged = *new std::set<std::string>;
  skipped.push_back({path, reason, cause});
  const os::Guard guard(mutex);
  const auto [line, is_new] =
      logged.insert(fmt::format("skipping ND provider {}: {}", path, reason));
  const bool is_harmless = cause == SkipCause::kSuperseded;
  if (is_new) base::log(is_harmless ? base::LogLevel::kInfo : base::LogLevel::kWarn, "{}", *line);
}

Drivers find_drivers(const os::Catalog& catalog) {
  Drivers drivers;
  const std::string named = base::text_setting("NDVERBS_PROVIDERS").value_or("");
  for (const std::string_view path : base::split(named, os::kPathListSeparator)) {
    add_driver(drivers, std::string(path), GUID{});
  }
  const bool software_is_off = base::software_choice() == base::SoftwareChoice::kOff;
  if (!software_is_off) add_driver(drivers, os::packaged_library_path("softnd"), GUID{});
  add_catalog(drivers, catalog);
  // If the software adapter is loaded, it has already warned; it does so for plain ND programs too.
  if (std::ranges::none_of(drivers.usable, &Driver::is_software)) base::warn_of_unknown_settings();
  if (software_is_off) std::erase_if(drivers.usable, std::mem_fn(&Driver::is_software));
  std::ranges::stable_sort(drivers.usable, {}, &Driver::is_software);
  return drivers;
}

}  // namespace ndverbs::core
