#include "os/catalog.hpp"

#include <system_error>

namespace ndverbs::os {
namespace {

class EmptyCatalog final : public Catalog {
 public:
  std::vector<CatalogEntry> entries() const override { return {}; }
  std::string path_of(const GUID&) const override {
    throw std::system_error(std::make_error_code(std::errc::no_such_device));
  }
};

}  // namespace

const Catalog& system_catalog() noexcept {
  static constexpr EmptyCatalog kCatalog;
  return kCatalog;
}

}  // namespace ndverbs::os
