#include "loader/plugins.hpp"

#include <algorithm>
#include <vector>

#include "base/log.hpp"
#include "base/text.hpp"
#include "loader/name_filter.hpp"
#include "loader/next.hpp"
#include "os/environment.hpp"
#include "os/folder.hpp"
#include "os/module.hpp"

namespace ndverbs::loader {
namespace {

using PluginEntry = fi_provider*();

// Where there is a next library, every other plug-in is for it to load.
bool is_plugin_file(std::string_view path) {
  const std::string suffix = fmt::format("{}-fi.{}", next_library() != nullptr ? kOurProvider : "",
                                         os::kWindows ? "dll" : "so");
  return path.size() >= suffix.size() &&
         base::equal_ignoring_case(path.substr(path.size() - suffix.size()), suffix);
}

class PluginSearch {
 public:
  void search(const std::string& folder) {
    std::string error;
    for (const std::string& path : os::files_in(folder, error)) {
      if (is_plugin_file(path)) load(path);
    }
    if (!error.empty()) base::warn("cannot look for providers in {}: {}", folder, error);
  }

  std::vector<Plugin> finish() {
    for (Plugin& plugin : found_) {
      const std::string_view alias = alias_of(plugin.provider->name);
      if (!has(alias) && next_library() == nullptr) plugin.alias = alias;
    }
    return std::move(found_);
  }

 private:
  bool has(std::string_view name) const {
    return std::ranges::any_of(found_, [name](const Plugin& plugin) {
      return base::equal_ignoring_case(plugin.provider->name, name);
    });
  }

  void load(const std::string& path) {
    std::string error = "it does not export fi_prov_ini";
    os::Module module = os::Module::load(path, error);
    PluginEntry* entry = module ? module.find<PluginEntry>("fi_prov_ini") : nullptr;
    if (entry == nullptr) {
      base::warn("skipping {}: {}", path, error);
      return;
    }
    // This file has been loaded already.
    if (std::ranges::find(entries_, entry) != entries_.end()) return;
    entries_.push_back(entry);
    module.pin();  // fi_prov_ini may start a thread even if it fails.

    note_our_provider(entry);
    const fi_provider* provider = entry();
    if (provider == nullptr || provider->name == nullptr || provider->getinfo == nullptr ||
        provider->fabric == nullptr) {
      base::warn("skipping {}: it offers no provider", path);
    } else if (has(provider->name)) {
      base::info("skipping {}: a provider named {} is loaded already", path, provider->name);
    } else {
      base::info("loaded provider {} from {}", provider->name, path);
      found_.push_back({provider});
    }
  }

  std::vector<PluginEntry*> entries_;
  std::vector<Plugin> found_;
};

std::vector<Plugin> load_plugins() {
  const std::string setting = os::environment_variable("FI_PROVIDER_PATH").value_or("");
  std::string_view folders = base::trimmed(setting);
  // A leading @ asks for the search order that we use anyway.
  if (folders.starts_with('@')) folders.remove_prefix(1);
  PluginSearch search;
  if (next_library() != nullptr) folders = {};  // FI_PROVIDER_PATH is left to the next library.
  for (const std::string_view folder : base::split(folders, os::kPathListSeparator)) {
    search.search(std::string(folder));
  }
  search.search(os::own_module_folder());
  return search.finish();
}

}  // namespace

std::span<const Plugin> plugins() {
  static const auto* const loaded = new std::vector<Plugin>(load_plugins());
  return *loaded;
}

}  // namespace ndverbs::loader
