// This machine's adapters, as `info`, `doctor` and `selftest` report them.
#pragma once

#include "cli/output.hpp"
#include "core/device/queue_sizes.hpp"

namespace ndverbs::cli {

struct AdapterReport {
  std::vector<core::AdapterAddress> devices;  // Best first.
  spi::AdapterInfo info;
  core::Traits traits;
  core::QueueSizes maxima;
  std::optional<core::QueueSizes> largest;  // The largest sizes that open together.
  core::QueueSizes defaults;
  std::optional<core::QueueSizes> defaults_granted;

  const core::Driver& driver() const { return *devices.front().driver; }
};

struct Inventory {
  explicit Inventory(const os::Catalog& catalog);

  bool has_hardware() const;
  Json json() const;

  std::vector<AdapterReport> adapters;
  std::vector<core::SkippedDriver> skipped;
};

}  // namespace ndverbs::cli
