#include "os/catalog.hpp"

#include <system_error>

namespace ndverbs::os {
namespace {

class EmptyCatalog final : public EditableCatalog {
 public:
  std::vector<CatalogEntry> entries() const override { return {}; }
  std::string path_of(const GUID&) const override { unsupported(); }
  void install(const std::string&, const std::vector<CatalogEntry>&) const override {
    unsupported();
  }
  void remove(const GUID&) const override { unsupported(); }

 private:
  [[noreturn]] static void unsupported() {
    throw std::system_error(std::make_error_code(std::errc::not_supported),
                            "only Windows has a Winsock catalog");
  }
};

}  // namespace

const EditableCatalog& system_catalog() noexcept {
  static constexpr EmptyCatalog kCatalog;
  return kCatalog;
}

}  // namespace ndverbs::os
