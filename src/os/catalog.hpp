// The Winsock catalog, where NetworkDirect providers are installed. Linux's is empty.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "os/platform.hpp"

namespace ndverbs::os {

// The fields of WSAPROTOCOL_INFOW that tell a NetworkDirect provider from the rest.
struct CatalogEntry {
  GUID provider_id{};
  std::string name;
  std::uint32_t service_flags = 0;
  std::uint32_t provider_flags = 0;
  int version = 0;
  int address_family = AF_UNSPEC;
  int socket_type = 0;
  int protocol = 0;
  int protocol_max_offset = 0;
};

// The catalog is an interface so that tests can fake it: Wine has none. Calls throw
// std::system_error.
class Catalog {
 public:
  // Includes hidden entries, as NetworkDirect's are.
  virtual std::vector<CatalogEntry> entries() const = 0;
  // The provider's DLL, with environment variables expanded.
  virtual std::string path_of(const GUID& provider_id) const = 0;

 protected:
  ~Catalog() = default;
};

class EditableCatalog : public Catalog {
 public:
  // Both throw std::errc::permission_denied unless the caller is an administrator. The entries
  // share one provider id.
  virtual void install(const std::string& path, const std::vector<CatalogEntry>& entries) const = 0;
  virtual void remove(const GUID& provider_id) const = 0;

 protected:
  ~EditableCatalog() = default;
};

const EditableCatalog& system_catalog() noexcept;

}  // namespace ndverbs::os
