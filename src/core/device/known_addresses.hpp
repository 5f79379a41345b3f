// A cache of the latest AdapterAddresses snapshot. Reading the catalog and the interface list takes
// milliseconds on Windows, so binding and connecting reuse the snapshot while it is current.
#pragma once

#include <memory>

#include "core/device/adapter_addresses.hpp"

namespace ndverbs::core {

// Takes and caches a new snapshot. Calls that list the adapters use this.
std::shared_ptr<const AdapterAddresses> present_addresses();

// Returns a snapshot that is current for `local`, which may be a wildcard to listen on.
std::shared_ptr<const AdapterAddresses> addresses_for(const os::SocketAddress& local);

// AdapterAddresses::with_address and AdapterAddresses::toward, on the cached snapshot if possible.
AdapterAddress adapter_address_of(const os::SocketAddress& local);
AdapterAddress adapter_address_toward(const os::SocketAddress& destination);

}  // namespace ndverbs::core
