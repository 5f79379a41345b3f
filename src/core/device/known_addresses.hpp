// The library's latest look at the machine. A look reads the catalog and the interface list, which
// takes Windows milliseconds, so binding and connecting use the last one for as long as it serves.
#pragma once

#include <memory>

#include "core/device/adapter_addresses.hpp"

namespace ndverbs::core {

// Takes a new look, for a call that lists what there is.
std::shared_ptr<const AdapterAddresses> present_addresses();

// A look that is right about one local address, or about a wildcard to listen on.
std::shared_ptr<const AdapterAddresses> addresses_for(const os::SocketAddress& local);

// As AdapterAddresses::with_address and AdapterAddresses::toward.
AdapterAddress adapter_address_of(const os::SocketAddress& local);
AdapterAddress adapter_address_toward(const os::SocketAddress& destination);

}  // namespace ndverbs::core
