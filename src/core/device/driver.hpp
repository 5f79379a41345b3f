// A loaded ND provider. We call it a driver, since "provider" also has a meaning in libfabric.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "os/address.hpp"
#include "spi/nd.hpp"

namespace ndverbs::core {

class Driver {
 public:
  // Throws if the file is missing or is not an ND version 2 provider. The library is never
  // unloaded, because its threads may outlive its last object.
  Driver(std::string path, const GUID& provider_id);

  const std::string& path() const noexcept { return path_; }

  const GUID& provider_id() const noexcept { return provider_id_; }

  // Asks the driver for its local addresses; the result is not cached.
  std::vector<os::SocketAddress> addresses() const;

  // The id of the adapter that has a local address, if it is one of this driver's.
  std::optional<UINT64> adapter_of(const os::SocketAddress& address) const noexcept;

  spi::Ref<spi::IND2Adapter> open(UINT64 adapter_id) const;

  bool is_software() const noexcept { return software_; }

 private:
  std::string path_;
  GUID provider_id_;
  spi::Ref<spi::IND2Provider> provider_;
  bool software_;
};

}  // namespace ndverbs::core
