// Finding and loading the ND providers of this machine.
#pragma once

#include <string>
#include <vector>

#include "core/device/driver.hpp"
#include "os/catalog.hpp"

namespace ndverbs::core {

enum class SkipCause {
  kBroken,      // The driver could not be found, loaded or used.
  kTooOld,      // The driver offers only NetworkDirect version 1.
  kSuperseded,  // A version 1 entry beside a version 2 driver, as WinOF-2 installs. Harmless.
};

struct SkippedDriver {
  std::string path;
  std::string reason;
  SkipCause cause = SkipCause::kBroken;
};

struct Drivers {
  std::vector<const Driver*> usable;  // Hardware first. Drivers are never destroyed.
  std::vector<SkippedDriver> skipped;
};

// Reads the settings and the catalog on each call, but loads each driver only once.
Drivers find_drivers(const os::Catalog& catalog);

// Adds a driver to `skipped`, and logs that once for each reason.
void skip_driver(std::vector<SkippedDriver>& skipped, const std::string& path,
                 const std::string& reason, SkipCause cause = SkipCause::kBroken);

}  // namespace ndverbs::core
