// The register and unregister commands, which change softnd's entries in the Winsock catalog.
#include <algorithm>
#include <system_error>

#include "cli/commands.hpp"
#include "cli/output.hpp"
#include "core/device/driver.hpp"
#include "core/error.hpp"
#include "os/module.hpp"
#include "spi/catalog.hpp"

namespace ndverbs::cli {
namespace {

constexpr GUID kSoftndId{
    0x8E5A3C71, 0x2B96, 0x4F1D, {0x9C, 0x48, 0x53, 0xD7, 0x0A, 0xE1, 0x6B, 0x24}};

// Returns nothing if softnd is not registered.
std::optional<std::string> registered_path(const os::Catalog& catalog) {
  const auto entries = catalog.entries();
  if (std::ranges::find(entries, kSoftndId, &os::CatalogEntry::provider_id) == entries.end())
    return std::nullopt;
  return catalog.path_of(kSoftndId);
}

template <class Change>
void change_catalog(Change change) {
  try {
    change();
  } catch (const std::system_error& error) {
    if (error.code() != std::errc::permission_denied) throw;
    core::fail(EACCES,
               "changing the Winsock catalog needs an administrator: use \"Run as administrator\"");
  }
}

ExitCode report_registration(Output& output, const std::optional<std::string>& path, bool changed) {
  output.line("softnd {} {}", changed ? "is now" : "was already",
              path ? "registered, as " + *path : "out of the catalog");
  output.document({{"ok", true},
                   {"registered", path.has_value()},
                   {"changed", changed},
                   {"path", path ? Json(*path) : Json()}});
  return kOk;
}

}  // namespace

ExitCode run_register(const Options& options, Output& output) {
  const os::EditableCatalog& catalog = *options.catalog;
  const std::string path = os::packaged_library_path("softnd");
  const auto before = registered_path(catalog);
  // Every NetworkDirect program on the machine will load this file.
  if (const auto writer = options.force ? std::nullopt : options.unprivileged_writer(path)) {
    core::fail(EPERM,
               "will not register {}: {}, and so could run code in every NetworkDirect program, "
               "elevated or not. Copy the package to Program Files first, or add --force",
               path, *writer);
  }
  if (before == path) return report_registration(output, path, false);
  try {
    const core::Driver loads(path, kSoftndId);
  } catch (const core::Error& error) {
    core::fail(ENOENT, "will not register {}: {}", path, error.what());
  }
  change_catalog([&] {
    if (before) catalog.remove(kSoftndId);
    catalog.install(
        path,
        {spi::catalog_entry(kSoftndId, "ndverbs software NetworkDirect provider (IPv4)", AF_INET),
         spi::catalog_entry(kSoftndId, "ndverbs software NetworkDirect provider (IPv6)",
                            AF_INET6)});
  });
  if (registered_path(catalog) != path) {
    core::fail(EIO,
               "the system reported success, but the catalog does not list softnd. Wine has no "
               "catalog; our own libraries need none");
  }
  return report_registration(output, path, true);
}

ExitCode run_unregister(const Options& options, Output& output) {
  const os::EditableCatalog& catalog = *options.catalog;
  if (!registered_path(catalog)) return report_registration(output, std::nullopt, false);
  change_catalog([&] { catalog.remove(kSoftndId); });
  if (registered_path(catalog))
    core::fail(EIO, "the system reported success, but the catalog still lists softnd");
  return report_registration(output, std::nullopt, true);
}

}  // namespace ndverbs::cli
