// A Winsock catalog in memory.
#pragma once

#include <algorithm>
#include <system_error>

#include "core/fake/behaviour.hpp"
#include "os/catalog.hpp"
#include "os/module.hpp"

namespace ndverbs::fake {

class Catalog final : public os::EditableCatalog {
 public:
  // An entry as Mellanox's installer writes it. An empty path is one that cannot be read.
  os::CatalogEntry& add(Behaviour behaviour, std::uint16_t host,
                        const std::string& path = os::packaged_library_path("ndfake")) {
    paths_.push_back(path);
    return entries_.emplace_back(os::CatalogEntry{provider_id(behaviour, host),
                                                  "Card " + std::to_string(host), 0x8E, 0x14,
                                                  0x20000, AF_INET, -1, 0, 0});
  }

  std::vector<os::CatalogEntry> entries() const override {
    if (is_broken) throw std::system_error(std::make_error_code(std::errc::io_error));
    return entries_;
  }

  std::string path_of(const GUID& provider_id) const override {
    const auto entry = std::ranges::find(entries_, provider_id, &os::CatalogEntry::provider_id);
    const std::string& path = paths_.at(entry - entries_.begin());
    if (path.empty()) throw std::system_error(std::make_error_code(std::errc::io_error));
    return path;
  }

  void install(const std::string& path,
               const std::vector<os::CatalogEntry>& entries) const override {
    if (!may_change()) return;
    entries_.insert(entries_.end(), entries.begin(), entries.end());
    paths_.resize(entries_.size(), path);
  }

  void remove(const GUID& provider_id) const override {
    if (!may_change()) return;
    for (auto index = std::ssize(entries_); index-- > 0;) {
      if (entries_[index].provider_id != provider_id) continue;
      entries_.erase(entries_.begin() + index);
      paths_.erase(paths_.begin() + index);
    }
  }

  bool is_broken = false;
  bool is_administrator = true;
  bool forgets_changes = false;  // Wine's catalog does this.

 private:
  bool may_change() const {
    if (!is_administrator)
      throw std::system_error(std::make_error_code(std::errc::permission_denied));
    return !forgets_changes;
  }

  mutable std::vector<os::CatalogEntry> entries_;
  mutable std::vector<std::string> paths_;
};

}  // namespace ndverbs::fake
