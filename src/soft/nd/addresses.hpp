// Addresses as ND passes them, and the adapters that they stand for: one for each local address.
#pragma once

#include <optional>
#include <span>

#include "os/address.hpp"

namespace ndverbs::soft {

// Empty if the address is not one of this machine's.
std::optional<UINT64> adapter_id_of(const os::SocketAddress& address);
std::optional<os::SocketAddress> address_of_adapter(UINT64 adapter_id);

// What Bind means by `address` on the adapter at `own`: a wildcard covers that adapter alone.
std::optional<os::SocketAddress> bound_address(const os::SocketAddress& own,
                                               const sockaddr* address, ULONG size);

// Each sets `size` to what is needed, and fails if the buffer is smaller.
HRESULT report_address(const os::SocketAddress& address, sockaddr* buffer, ULONG* size);
HRESULT report_addresses(std::span<const os::SocketAddress> addresses, SOCKET_ADDRESS_LIST* list,
                         ULONG* size);

}  // namespace ndverbs::soft
