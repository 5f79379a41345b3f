#include "core/drivers.hpp"

#include <algorithm>
#include <list>
#include <set>

#include "base/text.hpp"
#include "core/error.hpp"
#include "os/environment.hpp"
#include "os/module.hpp"
#include "os/mutex.hpp"

namespace ndverbs::core {
namespace {

const Driver& load_driver_once(const std::string& path, const GUID& provider_id) {
  static os::Mutex mutex;
  static auto& loaded = *new std::list<Driver>;
  const os::Guard guard(mutex);
  const auto found = std::ranges::find(loaded, path, &Driver::path);
  return found != loaded.end() ? *found : loaded.emplace_back(path, provider_id);
}

void add_driver(Drivers& drivers, const std::string& path, const GUID& provider_id) {
  try {
    drivers.usable.push_back(&load_driver_once(path, provider_id));
  } catch (const Error& error) {
    skip_driver(drivers.skipped, path, error.what());
  }
}

bool software_is_off() {
  const auto value = os::environment_variable("NDVERBS_SOFT");
  return value && base::equal_ignoring_case(base::trimmed(*value), "off");
}

}  // namespace

void skip_driver(std::vector<SkippedDriver>& skipped, const std::string& path,
                 const std::string& reason) {
  static os::Mutex mutex;
  static auto& logged = *new std::set<std::string>;
  skipped.push_back({path, reason});
  const os::Guard guard(mutex);
  const auto [line, is_new] =
      logged.insert(fmt::format("skipping ND provider {}: {}", path, reason));
  if (is_new) base::warn("{}", *line);
}

Drivers find_drivers() {
  Drivers drivers;
  const std::string named = os::environment_variable("NDVERBS_PROVIDERS").value_or("");
  for (const std::string_view path : base::split(named, os::kPathListSeparator)) {
    add_driver(drivers, std::string(path), GUID{});
  }
  if (!software_is_off()) add_driver(drivers, os::packaged_library_path("softnd"), GUID{});
  std::ranges::stable_sort(drivers.usable, {}, &Driver::is_software);
  return drivers;
}

}  // namespace ndverbs::core
